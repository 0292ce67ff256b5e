"""The knowledge graph: labels, objects, ConceptNet and the weighted links between them."""

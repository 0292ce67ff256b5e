"""ConceptNet: the dump, the Web API and the SQLite store that holds both."""

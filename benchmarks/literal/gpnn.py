"""GPNN on one scene, looping over steps, receivers and senders. It reads the weights of a `GPNN` without dropout."""

import torch


def literal_gpnn(network, scene):
    """Returns each node's logits as a person and as an object, and the adjacency, as the network does for a batch."""
    steps, count = scene.is_present.shape
    nodes, link_states, results = range(count), {}, []
    for step in range(steps):
        states = [network.encode(scene.nodes[step, v].float()) for v in nodes]
        link_inputs = {(v, w): message(network, states, scene, step, v, w) for v in nodes for w in nodes}
        for round_number in range(network.architecture.rounds):
            adjacency = {
                pair: link(network.link, link_inputs[pair], link_states, (round_number, pair)) for pair in link_inputs
            }
            link_inputs = {pair: adjacency[pair] * message(network, states, scene, step, *pair) for pair in adjacency}
            updates = [network.person_update if scene.is_person[step, v] else network.object_update for v in nodes]
            states = [updates[v](sum(link_inputs[v, w] for w in nodes), states[v]) for v in nodes]
        results.append((torch.stack(states), torch.stack(list(adjacency.values())).view(count, count)))
    states, adjacency = map(torch.stack, zip(*results, strict=True))
    if memory := network.memory:
        later = memory.backwards(states.flip(0))[0].flip(0) if memory.backwards else 0
        states = states + memory.forwards(states)[0] + later
    return network.person_readout(states), network.object_readout(states), adjacency


def message(network, states, scene, step, v, w):
    parts = [
        network.node_weights(states[v]),
        network.node_weights(states[w]),
        network.edge_weights(scene.edges[step, v, w].float()),
    ]
    return sum(parts) if network.architecture.message == "sum" else torch.cat(parts)


def link(module, hidden, memory, key):
    for number, layer in enumerate(module.layers):
        if isinstance(layer, torch.nn.LSTM):
            output, memory[key, number] = layer(hidden[None], memory.get((key, number)))
            hidden = output[0]
        else:
            hidden = layer(hidden).relu()
    return module.output(hidden).sigmoid()

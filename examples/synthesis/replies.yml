views[0]: [{view: It saves one server.}]
views[1]: [I would rather not say., Still no.]
views[2]: [{view: Queries skip the network.}]
decision:
  - {reason: It is cheaper and faster., answer: "yes"}

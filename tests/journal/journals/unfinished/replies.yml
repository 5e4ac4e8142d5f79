ask: [seven, "7"]

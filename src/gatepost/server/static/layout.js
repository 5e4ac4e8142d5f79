// Places steps in layers, top to bottom.

export const NODE = { width: 188, height: 62 };
const LANE = 6;
const GAP = { x: 14, y: 28 };

/** Gives each step's corner, and each edge as the cells that it passes through. */
export function layOut(steps) {
  const byId = new Map(steps.map((step) => [step.id, step]));
  const [layers, nodes, edges] = [[], new Map(), []];

  function add(depth, width, above) {
    const cell = { depth, width, above, y: depth * (NODE.height + GAP.y) };
    (layers[depth] ??= []).push(cell);
    return cell;
  }

  function place(id) {
    if (nodes.has(id)) return nodes.get(id);
    const sources = byId.get(id).after.map(place);
    const depth = Math.max(-1, ...sources.map((source) => source.depth)) + 1;
    // An edge that skips a layer gets a lane in it, so that it never runs behind a step.
    const routes = sources.map((source) => {
      const route = [source];
      for (let d = source.depth + 1; d < depth; d++) route.push(add(d, LANE, [route.at(-1)]));
      return route;
    });
    const node = add(depth, NODE.width, routes.map((route) => route.at(-1)));
    nodes.set(id, Object.assign(node, { step: byId.get(id) }));
    edges.push(...routes.map((route) => [...route, node]));
    return node;
  }

  for (const step of steps) place(step.id);
  const width = Math.max(...layers.map(widthOf));
  for (const layer of layers) spread(layer, width);
  const height = layers.length * (NODE.height + GAP.y) - GAP.y;
  return { width, height, edges, nodes: layers.flat().filter((cell) => cell.step) };
}

export const middleOf = (cell) => cell.x + cell.width / 2;

const widthOf = (layer) => layer.reduce((sum, cell) => sum + cell.width + GAP.x, -GAP.x);

function spread(layer, width) {
  const pull = ({ above }) => above.reduce((sum, cell) => sum + middleOf(cell) / above.length, 0);
  layer.sort((a, b) => pull(a) - pull(b));
  let x = (width - widthOf(layer)) / 2;
  for (const cell of layer) {
    cell.x = x;
    x += cell.width + GAP.x;
  }
}

// The address holds what is being looked at, so that it can be shared and gone back to.

export function here() {
  const [name, query] = location.hash.slice(2).split("?");
  const values = new URLSearchParams(query);
  return {
    name,
    run: values.get("run"),
    task: values.get("task") ?? "",
    only: values.get("only"),
    page: Math.max(1, Number.parseInt(values.get("page"), 10) || 1),
  };
}

export function link(name, values) {
  const query = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
  return `#/${name}${query && `?${query}`}`;
}

export const taskLink = (run, task, rest) => link("runs", { run, task, ...rest });

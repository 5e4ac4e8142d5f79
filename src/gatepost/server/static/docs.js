// The API's reference, drawn from its OpenAPI description.

import { h } from "./dom.js";
import { fold, table } from "./widgets.js";

const api = await (await fetch("/openapi.json")).json();

/** Descriptions put code between backticks. */
const prose = (text = "") => text.split("`").map((part, i) => (i % 2 ? h("code", part) : part));

const nameOf = (reference) => reference.split("/").at(-1);

function typeOf(schema) {
  if (schema.$ref) return nameOf(schema.$ref);
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" | ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  if (schema.additionalProperties?.$ref) return `map of ${typeOf(schema.additionalProperties)}`;
  return schema.type ?? "any";
}

function row(name, schema, isRequired, description, place) {
  const usual = schema.default !== undefined && `default ${JSON.stringify(schema.default)}`;
  const notes = [place, isRequired && "required", usual].filter(Boolean).join(", ");
  return [
    [h("code.strong", name), h("div.muted", notes)],
    h("code", typeOf(schema)),
    [prose(description), shapesIn(schema).map((shape) => fold(shape, () => fields(shape)))],
  ];
}

function shapesIn(schema) {
  if (schema.$ref) return [nameOf(schema.$ref)];
  const inner = [...(schema.anyOf ?? []), schema.items, schema.additionalProperties];
  return inner.filter(Boolean).flatMap(shapesIn);
}

function fields(shape) {
  const { description, properties = {}, required = [] } = api.components.schemas[shape];
  const rows = Object.entries(properties).map(([name, schema]) =>
    row(name, schema, required.includes(name), schema.description),
  );
  return [description && h("p", prose(description)), table(["Field", "Type", "Meaning"], rows)];
}

function payload(title, { content = {} }) {
  const shapes = Object.values(content).flatMap(({ schema = {} }) => shapesIn(schema));
  return [h("h3", title), shapes.length ? shapes.map(fields) : h("code", Object.keys(content))];
}

function operation({ path, method, description, parameters, requestBody, responses }) {
  const summary = [
    h("b.method", method),
    h("code.strong", path),
    h("span.muted", prose(description)),
  ];
  const parameter = (p) => row(p.name, p.schema, p.required, p.description, `in ${p.in}`);
  return fold(summary, () => [
    parameters && table(["Parameter", "Type", "Meaning"], parameters.map(parameter)),
    requestBody && payload("Request body", requestBody),
    Object.entries(responses).map(([code, one]) => payload(`${code}: ${one.description}`, one)),
  ]);
}

const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, about]) => ({ path, method, ...about })),
);
const groups = Map.groupBy(operations, ({ tags }) => tags?.[0] ?? "Routes");

document.querySelector("main").replaceChildren(
  h(
    "div",
    h("h1", `${api.info.title} API ${api.info.version}`),
    h(
      "p.lead",
      "Drawn from ",
      h("a", { href: "/openapi.json" }, "openapi.json"),
      prose(". With `--token`, send `Authorization: Bearer TOKEN`."),
    ),
    [...groups].map(([title, all]) => [h("h2", title), h("div.card.routes", all.map(operation))]),
  ),
);

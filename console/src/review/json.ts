// JSON that survives being read and written: numbers keep their spelling, and members their order.
import { parseTree, type Node } from "jsonc-parser";

/** A number as it was written. A double would make 19.9 of 19.90, and round 9007199254740993. */
export class Numeral {
  constructor(readonly text: string) {}
}

export type Json = null | boolean | string | Numeral | Json[] | JsonObject;
export type JsonObject = Map<string, Json>;

/** Throws unless the text is one JSON value with no key twice in an object. */
export function parseJson(text: string): Json {
  const read = ({ type, value, offset, length, children = [] }: Node): Json => {
    if (type === "number") return new Numeral(text.slice(offset, offset + length));
    if (type === "array") return children.map(read);
    if (type !== "object") return value;
    const members = new Map(children.map(({ children: pair }) => [pair![0]!.value as string, read(pair![1]!)]));
    if (members.size < children.length) throw new SyntaxError("an object has a key twice");
    return members;
  };
  JSON.parse(text); // The other parser forgives mistakes.
  return read(parseTree(text)!);
}

export function writeJson(value: Json): string {
  if (value instanceof Numeral) return value.text;
  if (Array.isArray(value)) return `[${value.map(writeJson).join(", ")}]`;
  if (!(value instanceof Map)) return JSON.stringify(value);
  return `{${[...value].map(([name, item]) => `${JSON.stringify(name)}: ${writeJson(item)}`).join(", ")}}`;
}

/** Whether two values, either of which may be absent, are written alike. */
export function sameJson(a: Json | undefined, b: Json | undefined): boolean {
  return a === undefined || b === undefined ? a === b : writeJson(a) === writeJson(b);
}

export function asObject(value: Json | undefined): JsonObject {
  return value instanceof Map ? value : new Map();
}

export function asArray(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}

export function asString(value: Json | undefined): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** The JSON Pointer to a member or an element of the value at another. */
export function pointerTo(parent: string, step: string | number): string {
  return `${parent}/${String(step).replaceAll("~", "~0").replaceAll("/", "~1")}`;
}

export function valueAt(root: Json, pointer: string): Json | undefined {
  let value: Json | undefined = root;
  for (const step of pointer.split("/").slice(1)) {
    const name = step.replaceAll("~1", "/").replaceAll("~0", "~");
    value = Array.isArray(value) ? value[Number(name)] : asObject(value).get(name);
  }
  return value;
}

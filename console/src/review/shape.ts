// Reading a JSON Schema for what a person needs: titles, order and choices.
// Nothing here validates. Whatever it misreads, the gate still judges.
import { unescape } from "node:querystring";
import { Numeral, asArray, asObject, asString, sameJson, valueAt, type Json, type JsonObject } from "./json.js";

/** "orderId" and "order_id" become "Order id". Any other kind of name is left as it is. */
export function inWords(name: string): string {
  if (!/^\p{L}[\p{L}\p{N}_-]*$/u.test(name)) return name;
  const words = name
    .replace(/(\p{Ll})(\p{Lu})(?=\p{Ll})/gu, (_, last, first) => `${last} ${first.toLowerCase()}`)
    .replace(/[_-]+/g, " ");
  return words.replace(/^./u, (first) => first.toUpperCase());
}

function typeOf(value: Json): string {
  if (value instanceof Numeral) return "number";
  if (value instanceof Map) return "object";
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

export interface Member {
  name: string;
  label: string;
  required: boolean;
  value: Json | undefined;
  shape: Shape;
}

export interface Choice {
  value: Json;
  label?: string;
}

/** What a schema says of one place in a proposal. */
export class Shape {
  private constructor(
    private readonly root: Json,
    /** The schemas that apply here, the nearest first, with $ref and allOf followed. */
    private readonly parts: JsonObject[],
  ) {}

  static of(schema: Json): Shape {
    return new Shape(schema, []).with([schema]);
  }

  /** The types that are allowed here; none if the schema does not say. */
  types(): string[] {
    const named = [this.keyword("type") ?? []].flat().map((type) => String(type).toLowerCase());
    const implied = named.length > 0 ? named : this.branches().flatMap((branch) => branch.types());
    if (implied.length === 0 && this.keyword("properties")) implied.push("object");
    if (this.keyword("nullable") === true) implied.push("null");
    return implied.map((type) => (type === "integer" ? "number" : type));
  }

  /** The value's own type or, where there is no value, the first that the schema allows. */
  typeFor(value: Json | undefined): string | undefined {
    return value === undefined || value === null ? this.types().find((type) => type !== "null") : typeOf(value);
  }

  text(keyword: "title" | "description" | "format"): string | undefined {
    return asString(this.keyword(keyword));
  }

  /** The only values that are allowed here, if the schema lists them. */
  choices(): Choice[] | undefined {
    const constant = this.keyword("const");
    if (constant !== undefined) return [{ value: constant }];
    if (this.keyword("enum")) return asArray(this.keyword("enum")).map((value) => ({ value }));
    if (this.keyword("type") === "null") return [{ value: null }];
    const lists = this.branches().map((branch) => {
      const list = branch.choices();
      return list?.length === 1 ? [{ ...list[0]!, label: branch.text("title") }] : list;
    });
    return lists.length > 0 && lists.every((list) => list !== undefined) ? lists.flat() : undefined;
  }

  /** An object's members: those of the schema in its order, present or not, and then any others. */
  members(object: JsonObject): Member[] {
    const { parts } = this.narrowed(object);
    const declared = parts.map((part) => asObject(part.get("properties")));
    const required = parts.flatMap((part) => asArray(part.get("required")));
    const names = new Set([...declared.flatMap((properties) => [...properties.keys()]), ...object.keys()]);
    return [...names].map((name) => {
      const own = declared.flatMap((properties) => (properties.has(name) ? [properties.get(name)] : []));
      // A title behind a $ref names a type, which two members may share. A name that a model chose is not reworded.
      const title = own.map((schema) => asString(asObject(schema).get("title"))).find(Boolean);
      return {
        name,
        label: title ?? (own.length > 0 || parts.length === 0 ? inWords(name) : name),
        required: required.includes(name),
        value: object.get(name),
        shape: this.below(own.length > 0 ? own : parts.map((part) => part.get("additionalProperties"))),
      };
    });
  }

  element(index: number): Shape {
    const array = this.narrowed([]);
    const items = array.keyword("items");
    return this.below([asArray(array.keyword("prefixItems") ?? items)[index] ?? items]);
  }

  private keyword(name: string): Json | undefined {
    return this.parts.find((part) => part.has(name))?.get(name);
  }

  private below(schemas: (Json | undefined)[]): Shape {
    return new Shape(this.root, []).with(schemas);
  }

  private with(schemas: (Json | undefined)[]): Shape {
    const parts = [...this.parts];
    const add = (schema: Json | undefined) => {
      if (!(schema instanceof Map) || parts.includes(schema)) return;
      parts.push(schema);
      const reference = asString(schema.get("$ref"));
      if (reference?.startsWith("#")) add(valueAt(this.root, unescape(reference.slice(1))));
      asArray(schema.get("allOf")).forEach(add);
    };
    schemas.forEach(add);
    return new Shape(this.root, parts);
  }

  private branches(): Shape[] {
    return asArray(this.keyword("anyOf") ?? this.keyword("oneOf")).map((branch) => this.below([branch]));
  }

  /** With the branch of a union that the value looks like, by its type, its tags and its members. */
  private narrowed(value: JsonObject | Json[]): Shape {
    const fits = ({ required, value, shape }: Member) =>
      value === undefined ? !required : (shape.choices()?.some((choice) => sameJson(choice.value, value)) ?? true);
    const typed = this.branches().filter((branch) => branch.types().includes(typeOf(value)));
    const branch = typed.find((branch) => Array.isArray(value) || branch.members(value).every(fits)) ?? typed[0];
    return branch ? this.with(branch.narrowed(value).parts) : this;
  }
}

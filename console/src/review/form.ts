// The form for an amendment: the fields of a proposal, and the proposal that a filled-in form spells.
// A field that the reviewer leaves alone keeps its value exactly, whatever a browser does to its text.
import { Numeral, parseJson, pointerTo, sameJson, writeJson, type Json } from "./json.js";
import type { Choice, Shape } from "./shape.js";

export interface Place {
  label: string;
  /** Empty for the proposal itself. */
  pointer: string;
  /** An element of a list is required; only its Remove button takes it out. */
  required: boolean;
  value: Json | undefined;
  shape: Shape;
}

export interface Field extends Place {
  /** "absent" is an object or a list that has yet to be added. "json" is for what the schema leaves open. */
  kind: "object" | "array" | "absent" | "choice" | "string" | "number" | "json";
  /** A member's name. */
  name?: string;
  choices: Choice[];
  children: Field[];
}

/** A submitted form: the value of each control by its name, and what was wrong with it by its pointer. */
export interface Submission {
  values: Record<string, string | undefined>;
  errors: Map<string, string>;
}

export function fieldAt(place: Place): Field {
  const { pointer, value, shape } = place;
  const field = { ...place, choices: [], children: [] };
  const type = shape.typeFor(value);
  const choices = shape.choices() ?? (type === "boolean" ? [{ value: true }, { value: false }] : undefined);

  if (choices) {
    const others: Json[] = value === undefined ? [] : [value];
    if (value !== null && shape.types().includes("null")) others.push(null);
    const unlisted = others.filter((other) => !choices.some((choice) => sameJson(choice.value, other)));
    return { ...field, kind: "choice", choices: [...choices, ...unlisted.map((value) => ({ value }))] };
  }
  if (value instanceof Map) {
    const children = shape.members(value).map((member) => fieldAt({ ...member, pointer: pointerTo(pointer, member.name) }));
    return { ...field, kind: children.length > 0 ? "object" : "json", children };
  }
  if (Array.isArray(value)) return { ...field, kind: "array", children: value.map((item, i) => elementOf(place, i, item)) };
  if (type === "object" || type === "array") return { ...field, kind: "absent" };
  return { ...field, kind: type === "string" || type === "number" ? type : "json" };
}

function elementOf({ pointer, shape }: Place, index: number, value?: Json): Field {
  const label = `Item ${index + 1}`;
  return fieldAt({ label, pointer: pointerTo(pointer, index), required: true, value, shape: shape.element(index) });
}

/** The name and id of a field's control. */
export function controlName(pointer: string): string {
  return `field${encodeURIComponent(pointer)}`;
}

/** What a field's control holds at first. */
export function controlText({ kind, value }: Field): string {
  if (value === undefined) return "";
  if (kind === "choice" || kind === "json") return writeJson(value);
  return value instanceof Numeral ? value.text : typeof value === "string" ? value : "";
}

/** What a new object, list or element starts as. */
function blank(field: Field): Json {
  const type = field.shape.typeFor(undefined);
  if (field.kind === "absent") return type === "array" ? [] : new Map();
  return field.kind === "string" ? "" : null;
}

/** What clearing or removing a field leaves. */
function cleared({ kind, required, shape }: Field): Json | undefined {
  if (!required) return undefined;
  return kind === "string" && !shape.types().includes("null") ? "" : null;
}

function readControl(field: Field, { values, errors }: Submission): Json | undefined {
  const lines = (text: string) => text.replace(/\r\n?/g, "\n");
  const typed = values[controlName(field.pointer)];
  if (typed === undefined || lines(typed) === lines(controlText(field))) return field.value;
  if (typed === "" || (field.kind !== "string" && typed.trim() === "")) return cleared(field);
  if (field.kind === "string") return lines(typed);
  try {
    const value = parseJson(typed.trim());
    if (field.kind !== "number" || value instanceof Numeral) return value;
  } catch {
    // Reported below.
  }
  const advice = "Write a number such as 1250 or 19.90, with no commas, units or leading zeros.";
  errors.set(field.pointer, field.kind === "number" ? advice : "Write one JSON value, with no key twice.");
  return field.value;
}

/** The field's value after a submission, with the effect of its Add or Remove button if that was pressed. */
export function readField(field: Field, submission: Submission): Json | undefined {
  const pressed = (button: string, { pointer }: Field) => submission.values[button] === controlName(pointer);
  if (field.kind === "absent") return pressed("add", field) ? blank(field) : field.value;
  if (field.kind === "array") {
    const kept = field.children.filter((child) => !pressed("remove", child));
    const items = kept.map((child) => readField(child, submission) ?? null);
    return pressed("add", field) ? [...items, blank(elementOf(field, items.length))] : items;
  }
  if (field.kind !== "object") return readControl(field, submission);
  return new Map(
    field.children.flatMap((child) => {
      const value = pressed("remove", child) ? cleared(child) : readField(child, submission);
      return value === undefined ? [] : [[child.name!, value] as const];
    }),
  );
}

/** Every field below this one, by its pointer, with a label that says where it is. */
export function fieldsWithin(field: Field, prefix = ""): Map<string, Field> {
  return new Map(
    field.children.flatMap((child) => {
      const label = prefix + child.label;
      return [[child.pointer, { ...child, label }] as const, ...fieldsWithin(child, `${label} › `)];
    }),
  );
}

export interface Change {
  label: string;
  before: Field | undefined;
  after: Field | undefined;
}

/** Where two proposals differ. A list that has grown or shrunk is one change. */
export function changesBetween(before: Field | undefined, after: Field | undefined, label = ""): Change[] {
  if (sameJson(before?.value, after?.value)) return [];
  const alike = before && after && before.kind === after.kind && before.children.length > 0;
  if (!alike || (before.kind === "array" && before.children.length !== after.children.length)) {
    return [{ label, before, after }];
  }
  const [old, now] = [before, after].map(({ children }) => new Map(children.map((child) => [child.pointer, child])));
  return [...new Map([...old!, ...now!]).values()].flatMap((child) =>
    changesBetween(old!.get(child.pointer), now!.get(child.pointer), label ? `${label} › ${child.label}` : child.label),
  );
}

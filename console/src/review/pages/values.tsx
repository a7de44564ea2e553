// Showing values to a person. Whatever a model or a row supplied goes through Text.
import { Numeral, asArray, asObject, asString, sameJson, writeJson, type Json, type JsonObject } from "../json.js";
import { Shape, inWords } from "../shape.js";

/** Characters that show as nothing or as a plain space, or that change the direction of text. */
const unseen = /((?![\n\t ])[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc])/gu;

function codePoint(character: string): string {
  return `U+${character.codePointAt(0)!.toString(16).toUpperCase().padStart(4, "0")}`;
}

/** The text with its unseen characters named, for where there can be no markup. */
export function spelledOut(text: string): string {
  return text.replace(unseen, (character) => `[${codePoint(character)}]`);
}

/** Text, with its unseen characters named, that cannot change the direction of what is around it. */
export function Text({ text }: { text: string }) {
  const parts = text.replaceAll("\r\n", "\n").split(unseen);
  const marked = (part: string) => <mark title="An invisible or direction-changing character">{codePoint(part)}</mark>;
  return <bdi>{parts.map((part, index) => (index % 2 === 0 ? part : marked(part)))}</bdi>;
}

/** A value on one line: a choice by its title, and anything with parts as JSON. */
export function inBrief(value: Json, shape?: Shape): string {
  const title = shape?.choices()?.find((choice) => sameJson(choice.value, value))?.label;
  if (title !== undefined) return title;
  if (typeof value === "boolean") return value ? "Yes" : "No";
  return value === null ? "None" : typeof value === "string" ? value : writeJson(value);
}

export function isScalar(value: Json): value is null | boolean | string | Numeral {
  return !(value instanceof Map) && !Array.isArray(value);
}

/** Deeper than this, indenting would leave no room to read. */
const deepest = 5;

/** A whole value, under the titles that its schema gives. */
export function Value(props: { value: Json | undefined; shape?: Shape; depth?: number }) {
  const { value, shape = Shape.of(null), depth = 0 } = props;
  if (value === undefined) return <span class="muted">Not given</span>;
  if (value === null) return <span class="muted">None</span>;
  if (value === "" || (isScalar(value) ? false : [...value].length === 0)) return <span class="muted">Empty</span>;
  if (isScalar(value) || depth >= deepest) return <Text text={inBrief(value, shape)} />;
  if (Array.isArray(value)) {
    return (
      <ol class="values">
        {value.map((item, index) => (
          <li>
            <Value value={item} shape={shape.element(index)} depth={depth + 1} />
          </li>
        ))}
      </ol>
    );
  }
  const members = shape.members(value).filter((member) => member.value !== undefined);
  return (
    <dl>
      {members.map((member) => (
        <div class={isScalar(member.value!) ? undefined : "nested"}>
          <dt>
            <Text text={member.label} />
          </dt>
          <dd>
            <Value value={member.value} shape={member.shape} depth={depth + 1} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** What an operation is called: its schema's title, or else its name. */
export function titleOf({ operation, schema }: { operation: string; schema: Json }): string {
  return inWords(Shape.of(schema).text("title") ?? operation);
}

/** A hold's shown values: those that gate_show names, and the columns, whose names are like "s.account". */
export function shownValues({ shown }: { shown: Json }): { named: JsonObject; columns: JsonObject } {
  // The database gives a digest in place of a value that binds the approval but is not to be shown.
  const isDigest = (value: Json) => asObject(value).size === 1 && asObject(value).has("sha256");
  const worded = (value: Json): Json => (Array.isArray(value) ? value.map(worded) : isDigest(value) ? "(not shown)" : value);
  const all = [...asObject(shown)].map(([name, value]) => [name, worded(value)] as const);
  const having = (dot: boolean) => new Map(all.filter(([name]) => name.includes(".") === dot));
  return { named: having(false), columns: having(true) };
}

export interface Violation {
  rule: string;
  path: string;
  detail: string | undefined;
}

export function violationsOf(violations: Json): Violation[] {
  return asArray(violations)
    .map(asObject)
    .map((violation) => ({
      rule: inWords(asString(violation.get("rule")) ?? ""),
      path: asString(violation.get("path")) ?? "",
      detail: asString(violation.get("detail")),
    }));
}

/** Why a proposal was held or refused: each rule's own words, and its name. */
export function Reasons({ violations }: { violations: Json }) {
  const distinct = new Map(violationsOf(violations).map((each) => [`${each.rule}\0${each.detail}`, each]));
  return (
    <ul class="reasons">
      {[...distinct.values()].map(({ rule, detail }) => (
        <li>
          {detail && <Text text={detail} />}
          <span class={detail && "muted small"}>
            {detail ? "Rule: " : "It does not meet the rule: "}
            <Text text={rule} />
          </span>
        </li>
      ))}
    </ul>
  );
}

// The controls of an amendment's form.
import { controlName, controlText, type Field, type Submission } from "../form.js";
import { writeJson } from "../json.js";
import { Text, inBrief, spelledOut } from "./values.js";

interface Props {
  field: Field;
  submission: Submission;
  removable?: boolean;
}

const examples = new Map([
  ["date", "2027-01-31"],
  ["time", "14:30:00Z"],
  ["date-time", "2027-01-31T14:30:00Z"],
]);

function Button({ action, field, text, focus }: { action: "add" | "remove"; field: Field; text: string; focus?: boolean }) {
  return (
    <button class="quiet" name={action} value={controlName(field.pointer)} autofocus={focus}>
      <Text text={text} />
    </button>
  );
}

/** Numbers and dates are text inputs too: a browser's own controls would rewrite or round them. */
function Control({ field, text, attributes }: { field: Field; text: string; attributes: object }) {
  if (field.kind === "choice") {
    return (
      <select {...attributes}>
        {(!field.required || field.value === undefined) && <option value="">Not given</option>}
        {field.choices.map(({ value, label }) => (
          <option value={writeJson(value)} selected={writeJson(value) === text}>
            {spelledOut(label ?? inBrief(value))}
          </option>
        ))}
      </select>
    );
  }
  if (field.kind === "json" || /[\r\n]/.test(text) || text.length > 60) {
    // The parser drops a newline that comes first, so give it one to drop.
    return <textarea {...attributes} rows={4}>{`\n${text}`}</textarea>;
  }
  return <input {...attributes} value={text} autocomplete="off" class={field.kind} />;
}

function Leaf({ field, submission, removable }: Props) {
  const name = controlName(field.pointer);
  const text = submission.values[name] ?? controlText(field);
  const error = submission.errors.get(field.pointer);
  const example = examples.get(field.shape.text("format") ?? "");
  const hints = [
    field.shape.text("description"),
    example && `For example, ${example}`,
    field.kind === "json" && "Written as JSON.",
    spelledOut(text) !== text && `It has hidden characters: ${text}`,
  ].filter((hint): hint is string => !!hint);
  const attributes = { id: name, name, "aria-describedby": `about-${name}`, "aria-invalid": error && "true" };
  return (
    <div class="field">
      <label for={name}>
        <Text text={field.label} />
        {!field.required && <span class="muted"> (optional)</span>}
      </label>
      <Control field={field} text={text} attributes={attributes} />
      <div id={`about-${name}`} class="small">
        {[...hints, ...(error ? [error] : [])].map((line) => (
          <p class={line === error ? "error" : "muted"}>
            <Text text={line} />
          </p>
        ))}
      </div>
      {removable && <Button action="remove" field={field} text={`Remove ${field.label}`} />}
    </div>
  );
}

export function FieldView({ field, submission, removable }: Props) {
  const focus = submission.values.focus === controlName(field.pointer);
  if (field.kind !== "object" && field.kind !== "array" && field.kind !== "absent") {
    return <Leaf field={field} submission={submission} removable={removable} />;
  }
  const optional = ({ kind, required, shape }: Field) =>
    (kind === "object" || kind === "array") && (!required || shape.types().includes("null"));
  const children = field.children.map((child) => (
    <FieldView field={child} submission={submission} removable={field.kind === "array" || optional(child)} />
  ));
  if (field.pointer === "" && field.kind === "object") return <>{children}</>;
  return (
    <fieldset id={controlName(field.pointer)} tabindex={-1} autofocus={focus && field.kind === "object"}>
      <legend>
        <Text text={field.label} />
      </legend>
      {children}
      {field.kind === "array" && <Button action="add" field={field} text={`Add to ${field.label}`} focus={focus} />}
      {field.kind === "absent" && <Button action="add" field={field} text={`Add ${field.label}`} focus={focus} />}
      {removable && <Button action="remove" field={field} text={`Remove ${field.label}`} />}
    </fieldset>
  );
}

// Amending a hold: a form made from the schema, then a dry run, and only then the approval.
// The draft travels in the form, so nothing is stored.
import { Hono, type Context } from "hono";
import { HTTPException } from "hono/http-exception";
import { changesBetween, controlName, fieldAt, fieldsWithin, readField, type Field, type Submission } from "../form.js";
import { parseJson, writeJson, type Json } from "../json.js";
import * as sql from "../queries.js";
import { formOf, receiptId, type Env } from "../request.js";
import { Shape } from "../shape.js";
import { FieldView } from "./fields.js";
import { NoteInput } from "./hold.js";
import { Form, Notice, page } from "./layout.js";
import { endedPage, isCommit, isHold } from "./outcome.js";
import { Text, Value, titleOf, violationsOf } from "./values.js";

function fieldsOf(hold: sql.Hold, value: Json): Field {
  return fieldAt({ label: "Proposal", pointer: "", required: true, value, shape: Shape.of(hold.schema) });
}

function Heading({ hold }: { hold: sql.Hold }) {
  return (
    <h1>
      Amend: <Text text={titleOf(hold)} />
    </h1>
  );
}

/** What is wrong, by pointer. Each links to its field, if it has one. */
function Problems({ root, title, errors }: { root: Field; title: string; errors: Map<string, string> }) {
  const fields = fieldsWithin(root);
  return (
    <Notice tone="bad">
      <h2>{title}</h2>
      <ul>
        {[...errors].map(([pointer, text]) => (
          <li>
            {fields.has(pointer) && [
              <a href={`#${controlName(pointer)}`}>
                <Text text={fields.get(pointer)!.label} />
              </a>,
              ": ",
            ]}
            <Text text={text} />
          </li>
        ))}
      </ul>
    </Notice>
  );
}

function formPage(c: Context<Env>, hold: sql.Hold, draft: Json, submission: Submission, problem?: string) {
  const root = fieldsOf(hold, draft);
  const content = (
    <Form session={c.var.session} action={`/holds/${hold.id}/amend`} class="medium">
      <Heading hold={hold} />
      <p class="muted">Change what should be different. Nothing is sent until you have seen the result of a check.</p>
      {problem && <Problems root={root} title={problem} errors={submission.errors} />}
      <input type="hidden" name="draft" value={writeJson(draft)} />
      {/* Enter presses a form's first button, which must not be an Add or a Remove. */}
      <button name="check" value="1" hidden></button>
      <div class="card">
        <FieldView field={root} submission={submission} />
      </div>
      <p class="actions">
        <button name="check" value="1" class="primary">
          Check the amendment
        </button>
        <a href={`/holds/${hold.id}`}>Cancel</a>
      </p>
    </Form>
  );
  return page(c, `Amend: ${titleOf(hold)}`, content, problem ? 422 : 200);
}

function Changes({ hold, draft }: { hold: sql.Hold; draft: Json }) {
  return (
    <table class="changes">
      <thead>
        <tr>
          <th scope="col">Field</th>
          <th scope="col">Proposed</th>
          <th scope="col">Amended</th>
        </tr>
      </thead>
      <tbody>
        {changesBetween(fieldsOf(hold, hold.given), fieldsOf(hold, draft)).map(({ label, before, after }) => (
          <tr>
            <th scope="row">
              <Text text={label || "Proposal"} />
            </th>
            {[before, after].map((field) => (
              <td>
                <Value value={field?.value} shape={field?.shape} />
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** The text that was checked is the text that is sent. To change it is to check it again. */
function checkedPage(c: Context<Env>, hold: sql.Hold, draft: Json, receipt: sql.Receipt) {
  const { session } = c.var;
  const content = (
    <div class="medium">
      <Heading hold={hold} />
      <Notice tone={isCommit(receipt) ? "good" : "waiting"}>
        <h2>The check passed. Nothing has been sent yet.</h2>
        <p>{isCommit(receipt) ? "If you approve it, it takes effect." : "If you approve it, it waits for a further review."}</p>
      </Notice>
      <section class="card">
        <h2>What you changed</h2>
        <Changes hold={hold} draft={draft} />
      </section>
      <section class="card">
        <h2>What would be done</h2>
        <Value value={receipt.proposal ?? draft} shape={Shape.of(hold.schema)} />
      </section>
      <Form session={session} action={`/holds/${hold.id}/approve`} class="card">
        <input type="hidden" name="proposal" value={writeJson(draft)} />
        <input type="hidden" name="draft" value={writeJson(draft)} />
        <button disabled hidden></button>
        <NoteInput />
        <p class="actions">
          <button class="primary">Approve as amended</button>
          <button formaction={`/holds/${hold.id}/amend`}>Keep editing</button>
        </p>
      </Form>
    </div>
  );
  return page(c, `Amend: ${titleOf(hold)}`, content);
}

async function check(c: Context<Env>, hold: sql.Hold, draft: Json) {
  const errors = new Map<string, string>();
  if (changesBetween(fieldsOf(hold, hold.given), fieldsOf(hold, draft)).length === 0) {
    errors.set("", "Change a field, or cancel and approve it as it is.");
    return formPage(c, hold, draft, { values: {}, errors }, "Nothing has been changed");
  }
  const receipt = await sql.dryApprove(c.var.session, hold.id, writeJson(draft));
  if (receipt.replayed) return endedPage(c, hold.id);
  if (isCommit(receipt) || isHold(receipt)) return checkedPage(c, hold, draft, receipt);
  for (const { path, detail, rule } of violationsOf(receipt.violations)) {
    errors.set(path, [errors.get(path) ?? [], detail ?? `It does not meet the rule: ${rule}`].flat().join("; "));
  }
  return formPage(c, hold, draft, { values: {}, errors }, "This amendment would be refused");
}

function draftOf(text: string | undefined): Json {
  try {
    return parseJson(text ?? "");
  } catch {
    throw new HTTPException(400, { message: "The form is damaged. Open it again." });
  }
}

export const amendRoutes = new Hono<Env>().on(["GET", "POST"], `/holds/${receiptId}/amend`, async (c) => {
  const id = c.req.param("id");
  const hold = await sql.hold(c.var.session, id);
  if (!hold) return endedPage(c, id);
  if (c.req.method !== "POST") return formPage(c, hold, hold.given, { values: {}, errors: new Map() });

  const submission = { values: await formOf(c), errors: new Map<string, string>() };
  const { add, remove, ...typed } = submission.values;
  const previous = draftOf(typed.draft);
  const draft = readField(fieldsOf(hold, previous), submission) ?? null;
  if (submission.errors.size > 0) return formPage(c, hold, previous, { ...submission, values: typed }, "Something could not be read");
  if (typed.check) return check(c, hold, draft);
  // The keyboard's place is kept at the list that grew or shrank.
  const focus = add ?? remove?.replace(/%2F\d+$/, "");
  return formPage(c, hold, draft, { values: { focus }, errors: new Map() });
});

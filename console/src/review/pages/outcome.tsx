// Saying in plain words what came of a decision.
import type { Context } from "hono";
import * as sql from "../queries.js";
import type { Env } from "../request.js";
import { Notice, page, type Tone } from "./layout.js";
import { Reasons, Value } from "./values.js";

interface Outcome {
  tone: Tone;
  title: string;
  words: string;
}

function outcome(tone: Tone, title: string, words: string): Outcome {
  return { tone, title, words };
}

export function isCommit({ action }: { action: string }): boolean {
  return action === "commit" || action === "already_committed";
}

export function isHold({ action }: { action: string }): boolean {
  return action === "hold_for_review";
}

/** A contract's own rule may have either code too. */
function endedAs(receipt: sql.Receipt, code: "denied" | "hold_expired"): boolean {
  return receipt.action === "reject" && receipt.gate === "policy" && receipt.code === code;
}

/** What became of a hold that this reviewer did not end. */
function earlierOutcome(receipt: sql.Receipt): string {
  if (isCommit(receipt)) return "It was approved, and has taken effect.";
  if (isHold(receipt)) return "It was amended or its values changed, so it was held again.";
  if (endedAs(receipt, "denied")) return "It was denied.";
  if (endedAs(receipt, "hold_expired")) return "It expired before it was decided.";
  return "It was approved, but could no longer be done.";
}

function ownOutcome(id: string, receipt: sql.Receipt, amended: boolean): Outcome {
  if (endedAs(receipt, "hold_expired")) return outcome("plain", "Expired", "Its time had run out. Nothing was done.");
  if (receipt.replayed && receipt.id !== id) {
    return outcome("plain", "Already decided", `Someone decided it first, so this answer changed nothing. ${earlierOutcome(receipt)}`);
  }
  if (isCommit(receipt)) return outcome("good", "Approved and done", `It has taken effect${amended ? ", as amended" : ""}.`);
  if (endedAs(receipt, "denied")) return outcome("plain", "Denied", "Nothing was done. The agent can read your reason.");
  if (!isHold(receipt)) {
    return outcome("bad", "It could not be done", "It was checked again, and refused. Nothing was done.");
  }
  if (receipt.id === id) {
    return outcome("waiting", "Your approval is recorded", "Nothing has been done yet. It waits for another reviewer.");
  }
  return amended
    ? outcome("waiting", "The amendment waits for review", "Nothing has been done yet. It is now a new hold.")
    : outcome("waiting", "Held again", "Nothing was done. The records or rules have changed, so it needs another look.");
}

async function show(c: Context<Env>, id: string, receipt: sql.Receipt, { tone, title, words }: Outcome) {
  const next = isHold(receipt) && receipt.id !== id && receipt.id;
  // A refused amendment, or an operation that is paused, leaves the hold in the queue.
  const waits = tone === "bad" && (await sql.hold(c.var.session, id)) !== undefined;
  const content = (
    <>
      <Notice tone={tone}>
        <h1>{title}</h1>
        <p>{words}</p>
        {waits && <a href={`/holds/${id}`}>The hold is still waiting.</a>}
      </Notice>
      {isCommit(receipt) && receipt.result !== null && (
        <section class="card">
          <h2>Result</h2>
          <Value value={receipt.result} />
        </section>
      )}
      {!isCommit(receipt) && receipt.id !== id && (
        <section class="card">
          <h2>Why</h2>
          <Reasons violations={receipt.violations} />
        </section>
      )}
      <p class="actions">
        {next && (
          <a class="button primary" href={`/holds/${next}`}>
            Open the new hold
          </a>
        )}
        <a class={next ? "button" : "button primary"} href="/">
          Back to the queue
        </a>
      </p>
    </>
  );
  return page(c, title, content);
}

/** The answer to a reviewer's own approval, amendment or denial of the hold with this id. */
export function outcomePage(c: Context<Env>, id: string, receipt: sql.Receipt, amended: boolean) {
  return show(c, id, receipt, ownOutcome(id, receipt, amended));
}

/** The page of a hold that has left the queue. A dry run says what became of it, and changes nothing. */
export async function endedPage(c: Context<Env>, id: string) {
  const receipt = await sql.dryApprove(c.var.session, id);
  return show(c, id, receipt, outcome("plain", "No longer waiting", earlierOutcome(receipt)));
}

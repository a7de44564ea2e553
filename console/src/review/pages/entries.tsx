// Lists of verdicts, for the history and for a hold's task.
import { asArray, asObject, asString, type Json } from "../json.js";
import { pageSize, type Entry } from "../queries.js";
import { inWords } from "../shape.js";
import { isCommit, isHold } from "./outcome.js";
import { Time } from "./time.js";
import { Text, inBrief } from "./values.js";

export function Badge({ entry }: { entry: Entry }) {
  if (isCommit(entry)) return <span class="badge good">Done</span>;
  if (isHold(entry)) return <span class="badge waiting">Held</span>;
  if (entry.code === "hold_expired") return <span class="badge plain">Expired</span>;
  return <span class="badge bad">{entry.code === "denied" ? "Denied" : "Refused"}</span>;
}

/** What a verdict was about, such as "orders A-17". */
export function targetsInWords(targets: Json): string | undefined {
  const words = asArray(targets)
    .map(asObject)
    .map((target) => {
      const values = target.has("key") ? [...asObject(target.get("key")).values()] : [target.get("value") ?? null];
      return [asString(target.get("table")) ?? [], values.map((value) => inBrief(value)).join(", ")].flat().join(" ");
    });
  return words.length > 0 ? words.join("; ") : undefined;
}

function Parts({ parts }: { parts: (string | null | undefined | false)[] }) {
  const known = parts.filter((part): part is string => !!part);
  return <>{known.map((text, index) => [index > 0 && " · ", <Text text={text} />])}</>;
}

/** With `audit`, each links to its evidence and says whose it was. */
export function Entries({ entries, zone, audit = false }: { entries: Entry[]; zone: string; audit?: boolean }) {
  const row = (entry: Entry) => {
    const title = <Text text={inWords(entry.operation)} />;
    const code = entry.code !== "denied" && entry.code !== "hold_expired" && entry.code;
    const results = [...asObject(entry.result)].slice(0, 3).map(([name, value]) => `${inWords(name)} ${inBrief(value)}`);
    return (
      <li class="row">
        <div>
          <h3>
            {audit ? <a href={`/history/${entry.id}`}>{title}</a> : title} <Badge entry={entry} />
          </h3>
          <p class="small">
            <Parts parts={[targetsInWords(entry.targets), code && inWords(code), ...results]} />
          </p>
        </div>
        <div class="aside muted small">
          <Time at={entry.decided_at} zone={zone} />
          {audit && (
            <span>
              <Parts parts={[entry.tenant, entry.actor, entry.task ?? entry.key]} />
            </span>
          )}
        </div>
      </li>
    );
  };
  return <ol class={audit ? "card rows" : "rows"}>{entries.slice(0, pageSize).map(row)}</ol>;
}

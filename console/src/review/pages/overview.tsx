// The overview: verdicts over time, the rules that refuse most, and how often repairs succeed.
import { Hono } from "hono";
import * as sql from "../queries.js";
import type { Env } from "../request.js";
import { inWords } from "../shape.js";
import { Empty, page } from "./layout.js";
import { isCommit, isHold } from "./outcome.js";
import { Bars, Columns, type Series } from "./plots.js";
import { counted, formatTime } from "./time.js";

const periods: Record<string, sql.Period & { name: string }> = {
  day: { name: "24 hours", unit: "hour", length: 24 },
  week: { name: "7 days", unit: "day", length: 7 },
  month: { name: "30 days", unit: "day", length: 30 },
};

type Counted = sql.Tally & { action: string };

const isRefusal = (tally: Counted) => !isCommit(tally) && !isHold(tally);

function total(tallies: sql.Tally[]): number {
  return tallies.reduce((sum, tally) => sum + tally.count, 0);
}

function grouped(tallies: Counted[], name: (tally: Counted) => string): [string, Counted[]][] {
  const groups = new Map<string, Counted[]>();
  for (const tally of tallies) (groups.get(name(tally)) ?? groups.set(name(tally), []).get(name(tally))!).push(tally);
  return [...groups].sort(([, a], [, b]) => total(b) - total(a)).slice(0, 8);
}

function OverTime({ tallies, period, zone }: { tallies: sql.Tally[]; period: sql.Period; zone: string }) {
  const starts = [...new Set(tallies.map((tally) => Number(tally.start)))];
  const format = period.unit === "hour" ? ({ timeStyle: "short" } as const) : ({ day: "numeric", month: "short" } as const);
  const series = (name: string, tone: Series["tone"], test: (tally: Counted) => boolean): Series => {
    const matching = tallies.filter((tally) => tally.action !== null && test(tally as Counted));
    return { name, tone, counts: starts.map((start) => total(matching.filter((tally) => Number(tally.start) === start))) };
  };
  return (
    <section class="card">
      <h2>Verdicts over time</h2>
      <Columns
        labels={starts.map((start) => formatTime(new Date(start), zone, format))}
        series={[series("Done", "good", isCommit), series("Held", "waiting", isHold), series("Refused", "bad", isRefusal)]}
      />
    </section>
  );
}

function Rules({ verdicts }: { verdicts: Counted[] }) {
  const name = (tally: Counted) => `${inWords(tally.rule ?? "")} · ${inWords(tally.operation ?? "")}`;
  const rules = grouped(verdicts.filter(isRefusal), name).map(([label, group]) => ({ label, count: total(group) }));
  const bars = rules.map(({ label, count }) => ({ label, share: count / rules[0]!.count, text: count.toLocaleString("en") }));
  return (
    <section class="card">
      <h2>The rules that refuse most</h2>
      {bars.length === 0 ? <p class="muted">Nothing was refused.</p> : <Bars tone="bad" bars={bars} />}
    </section>
  );
}

function Repairs({ verdicts }: { verdicts: Counted[] }) {
  const repairs = verdicts.filter((tally) => tally.repair);
  const passed = (group: Counted[]) => total(group.filter((tally) => !isRefusal(tally)));
  const bars = grouped(repairs, (tally) => inWords(tally.operation ?? "")).map(([label, group]) => ({
    label,
    share: passed(group) / total(group),
    text: `${passed(group).toLocaleString("en")} of ${total(group).toLocaleString("en")}`,
  }));
  return (
    <section class="card">
      <h2>How often repairs succeed</h2>
      {bars.length === 0 ? (
        <p class="muted">No agent tried again after a refusal.</p>
      ) : (
        <>
          <p>
            <strong>{Math.floor((100 * passed(repairs)) / total(repairs))}%</strong> of {counted(total(repairs), "repair")}{" "}
            passed. <span class="muted">A repair is an agent’s next try after a refusal.</span>
          </p>
          <Bars tone="good" bars={bars} />
        </>
      )}
    </section>
  );
}

export const overviewRoutes = new Hono<Env>().get("/overview", async (c) => {
  const { session } = c.var;
  const chosen = Object.keys(periods).find((key) => key === c.req.query("period")) ?? "week";
  const tallies = await sql.tallies(session, periods[chosen]!);
  const verdicts = tallies.filter((tally): tally is Counted => tally.action !== null);
  const content = (
    <>
      <div class="heading">
        <h1>Overview</h1>
        <nav aria-label="Period">
          {Object.entries(periods).map(([key, { name }]) => (
            <a href={`/overview?period=${key}`} aria-current={key === chosen ? "page" : undefined}>
              {name}
            </a>
          ))}
        </nav>
      </div>
      {verdicts.length === 0 ? (
        <Empty title="No verdicts in this period">You see only what your role may audit.</Empty>
      ) : (
        <>
          <OverTime tallies={tallies} period={periods[chosen]!} zone={session.zone} />
          <div class="columns even">
            <Rules verdicts={verdicts} />
            <Repairs verdicts={verdicts} />
          </div>
        </>
      )}
    </>
  );
  return page(c, "Overview", content);
});

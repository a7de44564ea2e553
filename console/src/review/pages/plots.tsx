// Plots, as SVG. Their sizes are percentages, so they fit a phone without shrinking their text.
import type { Tone } from "./layout.js";
import { Text } from "./values.js";

export interface Series {
  name: string;
  tone: Tone;
  counts: number[];
}

const sum = (counts: number[]) => counts.reduce((a, b) => a + b, 0);
const percent = (share: number) => `${(100 * share).toFixed(2)}%`;

/** A round, even number that is no less than the count, for the top of an axis. */
function roundUp(count: number): number {
  const step = 2 * 10 ** Math.max(0, Math.floor(Math.log10(count / 4)));
  return Math.max(step, Math.ceil(count / step) * step);
}

function Figures({ labels, series }: { labels: string[]; series: Series[] }) {
  return (
    <details>
      <summary class="small">Show the figures</summary>
      <table>
        <tr>
          {["When", ...series.map(({ name }) => name)].map((name) => (
            <th scope="col">{name}</th>
          ))}
        </tr>
        {labels.map((label, index) => (
          <tr>
            <th scope="row">{label}</th>
            {series.map(({ counts }) => (
              <td>{counts[index]!.toLocaleString("en")}</td>
            ))}
          </tr>
        ))}
      </table>
    </details>
  );
}

/** Stacked columns, one for each label. */
export function Columns({ labels, series }: { labels: string[]; series: Series[] }) {
  const stacks = labels.map((_, index) => series.map(({ counts }) => counts[index]!));
  const top = roundUp(Math.max(...stacks.map(sum)));
  const width = 1 / labels.length;
  const labelEvery = Math.ceil(labels.length / 4);
  const column = (stack: number[], index: number) => [
    stack.map((count, layer) => (
      <rect
        class={series[layer]!.tone}
        x={percent((index + 0.15) * width)}
        y={percent(1 - sum(stack.slice(0, layer + 1)) / top)}
        width={percent(0.7 * width)}
        height={percent(count / top)}
      >
        <title>{`${labels[index]}: ${count} ${series[layer]!.name.toLowerCase()}`}</title>
      </rect>
    )),
    index % labelEvery === 0 && (
      <text x={percent((index + 0.5) * width)} y="100%" dy="18" text-anchor="middle">
        {labels[index]}
      </text>
    ),
  ];
  return (
    <>
      <p class="legend">
        {series.map(({ name, tone, counts }) => (
          <span class={tone}>{`${name} ${sum(counts).toLocaleString("en")}`}</span>
        ))}
      </p>
      <svg class="plot" role="img" aria-label="Stacked columns. The figures follow as a table.">
        {[0, 0.5, 1].map((share) => [
          <line x1="0" x2="100%" y1={percent(1 - share)} y2={percent(1 - share)} />,
          <text x="-8" y={percent(1 - share)} dy="4" text-anchor="end">
            {(share * top).toLocaleString("en", { notation: "compact" })}
          </text>,
        ])}
        {stacks.map(column)}
      </svg>
      <Figures labels={labels} series={series} />
    </>
  );
}

/** Labelled bars, each filled to its share. */
export function Bars({ tone, bars }: { tone: Tone; bars: { label: string; share: number; text: string }[] }) {
  return (
    <ol class="bars">
      {bars.map(({ label, share, text }) => (
        <li>
          <Text text={label} />
          <span>{text}</span>
          <svg aria-hidden="true">
            <rect class={tone} width={percent(share)} height="100%" />
          </svg>
        </li>
      ))}
    </ol>
  );
}

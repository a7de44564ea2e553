// Showing times, in the zone of the reviewer's browser.

const formats = new Map<string, Intl.DateTimeFormat>();

/** Making a format costs far more than using one. */
export function formatTime(at: Date, zone: string, options: Intl.DateTimeFormatOptions): string {
  const key = JSON.stringify([zone, options]);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat("en-GB", { ...options, timeZone: zone }));
  return formats.get(key)!.format(at);
}

export function Time({ at, zone, seconds }: { at: Date; zone: string; seconds?: boolean }) {
  const text = formatTime(at, zone, { dateStyle: "medium", timeStyle: seconds ? "long" : "short" });
  return <time datetime={at.toISOString()}>{text}</time>;
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** How long a hold has left, rounded down, and marked in its last two hours. */
export function TimeLeft({ until }: { until: Date }) {
  const minutes = Math.floor((Number(until) - Date.now()) / 60_000);
  const hours = Math.floor(minutes / 60);
  if (!Number.isFinite(minutes)) return <span>No time limit</span>;
  if (hours >= 48) return <span>{counted(Math.floor(hours / 24), "day")} left</span>;
  if (hours >= 2) return <span>{counted(hours, "hour")} left</span>;
  return <span class="urgent">{minutes >= 1 ? counted(minutes, "minute") : "Under a minute"} left</span>;
}

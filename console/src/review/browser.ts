// The page's only script. Everything but live updates works without it.

/** Shows that a form is on its way, and keeps a second press from sending it again. */
function guardForms(): void {
  const progress = document.querySelector("#progress")!;
  const setBusy = (busy: boolean) => {
    document.body.classList.toggle("busy", busy);
    progress.textContent = busy ? "Working…" : "";
  };
  let sent: EventTarget | null = null;
  const reset = () => {
    sent = null;
    setBusy(false);
  };
  addEventListener("submit", (event) => {
    if (sent === event.target) event.preventDefault();
    sent = event.target;
    setBusy(true);
  });
  addEventListener("click", (event) => {
    const link = (event.target as Element).closest("a[href^='/']");
    if (link && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) setBusy(true);
  });
  addEventListener("pageshow", reset);
  addEventListener("keydown", (event) => event.key === "Escape" && reset());
}

/** Replaces the region with the server's present one, and keeps the keyboard's place in it. */
async function reload(region: Element): Promise<void> {
  const response = await fetch(location.href);
  if (response.redirected) return location.reload();
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("#live");
  if (!response.ok || !fresh) throw new Error(`status ${response.status}`);
  if (fresh.innerHTML === region.innerHTML) return;

  const links = () => [...region.querySelectorAll("a")];
  const place = links().findIndex((link) => link === document.activeElement);
  const target = links()[place]?.href;
  region.replaceChildren(...fresh.childNodes);
  if (place >= 0) (links().find((link) => link.href === target) ?? links()[place] ?? links().at(-1))?.focus();
}

/** Keeps the region current while the tab is visible. Hidden tabs would use up the browser's connections. */
function follow(region: Element, status: HTMLElement): void {
  const say = (state: "live" | "offline") => {
    if (status.dataset.state === state) return;
    status.dataset.state = state;
    status.textContent = state === "live" ? "Live" : "Not updating. Trying again…";
  };
  let events: EventSource | undefined;
  let [running, wanted] = [false, false];

  const update = async () => {
    wanted = true;
    if (running) return;
    for (running = true; wanted; ) {
      wanted = false;
      await reload(region).then(
        () => say(events?.readyState === EventSource.CLOSED ? "offline" : "live"),
        () => say("offline"),
      );
    }
    running = false;
  };
  const connect = () => {
    events?.close();
    if (document.hidden) return;
    const source = (events = new EventSource("/events"));
    source.onmessage = update;
    source.onerror = () => {
      void update();
      // After an error status, the browser does not try again by itself.
      if (source.readyState === EventSource.CLOSED) setTimeout(connect, 3000);
    };
  };
  document.addEventListener("visibilitychange", connect);
  connect();
}

const zone = document.querySelector<HTMLInputElement>("input[name=zone]");
if (zone) zone.value = Intl.DateTimeFormat().resolvedOptions().timeZone;

const [region, status] = [document.querySelector("#live"), document.querySelector<HTMLElement>("#live-status")];
if (region && status) follow(region, status);
guardForms();

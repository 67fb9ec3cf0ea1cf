// Every page works without this script. It adds the viewer's time zone, live
// refreshing, the schedule's preview and signing in by a one-time code.

const find = (selector) => document.querySelector(selector);
const findAll = (selector, root = document) => [...root.querySelectorAll(selector)];
const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

const prefix = document.body.dataset.root;
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const hourFormat = new Intl.DateTimeFormat("en", { timeStyle: "short", hourCycle: "h23" });
const dayFormat = new Intl.DateTimeFormat("en", { weekday: "short" });
// Swedish writes times as ISO 8601 does, which no reader can mistake.
const clockFormat = new Intl.DateTimeFormat("sv", { dateStyle: "short", timeStyle: "medium" });

function localize(root) {
  for (const time of findAll("time", root)) {
    const at = new Date(time.dateTime);
    const local = `${dayFormat.format(at)} ${clockFormat.format(at)}`;
    time.title = `${local} ${zone}\n${time.dateTime}`;
    if ("clock" in time.dataset) time.textContent = local;
  }
  for (const label of findAll("[data-hour]", root)) label.textContent = hourFormat.format(new Date(label.dataset.hour));
}

// A part of the page stays as it is while the user has something selected in it.
function isInUse(part) {
  const selection = getSelection();
  return part.querySelector(":checked") || (!selection.isCollapsed && selection.containsNode(part, true));
}

function renew(part, fresh) {
  if (!fresh || part.innerHTML === fresh.innerHTML || isInUse(part)) return;
  const focused = part.contains(document.activeElement) && document.activeElement;
  const atEnd = part.scrollHeight - part.scrollTop - part.clientHeight < 8;
  const scrolled = part.scrollTop;
  part.replaceChildren(...fresh.childNodes);
  part.scrollTop = atEnd ? part.scrollHeight : scrolled;
  if (focused) {
    const same = (other) => ["id", "href", "value"].every((name) => other.getAttribute(name) === focused.getAttribute(name));
    findAll(focused.localName, part).find(same)?.focus({ preventScroll: true });
  }
}

// refresh fetches the page again and returns how long to wait before the next
// time, which is zero once nothing on it can change.
async function refresh() {
  const reply = await fetch(location.href, { headers: { "Tickrun-Refresh": "true" }, signal: AbortSignal.timeout(15_000) });
  if (reply.redirected || reply.status === 404) {
    location.reload(); // signed out, or deleted
    return 0;
  }
  if (!reply.ok) throw new Error(reply.statusText);
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  localize(fresh);
  const parts = findAll("[data-live]");
  for (const part of parts) renew(part, fresh.getElementById(part.id));
  find("link[rel=icon]").setAttribute("href", fresh.querySelector("link[rel=icon]").getAttribute("href"));
  // A part that was left alone still has to catch up.
  return Number(fresh.body.dataset.refresh) || (parts.some(isInUse) ? 1000 : 0);
}

async function keepFresh() {
  let wait = Number(document.body.dataset.refresh);
  while (wait) {
    await sleep(wait);
    // A hidden tab must not keep a serverless node awake.
    while (document.hidden) await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
    try {
      wait = await refresh();
      find("#stale").hidden = true;
    } catch {
      find("#stale").hidden = false;
      // What the page last knew must not pass for the present.
      find("link[rel=icon]").setAttribute("href", `${prefix}/assets/alarm.svg`);
      find("#health")?.replaceChildren();
    }
  }
}

// A manual run is started from its own page, by a request that stays open until
// the run is recorded. If that request fails, the next tick starts the run.
function followManualRuns() {
  document.addEventListener("formdata", (event) => {
    if ("follow" in event.target.dataset) event.formData.set("follow", "true");
  });
  const waiting = find("[data-serve]");
  if (waiting) fetch(waiting.dataset.serve, { method: "POST" }).catch(() => {});
}

function countSelection(form) {
  form.addEventListener("change", (event) => {
    const boxes = findAll("[name=name]", form);
    if (event.target.id === "select-all") for (const box of boxes) box.checked = event.target.checked;
    const count = boxes.filter((box) => box.checked).length;
    find("#select-all").checked = count === boxes.length;
    find("#selected").textContent = `${count} selected`;
  });
}

function previewSchedule(editor) {
  const fields = ["name", "enabled", "schedule", "timezone", "calendar", "on_day_off", "starts_at", "ends_at"];
  let latest = 0;
  editor.addEventListener("input", async (event) => {
    if (!fields.includes(event.target.name)) return;
    const turn = ++latest;
    await sleep(150);
    if (turn !== latest) return;
    const query = new URLSearchParams([...new FormData(editor)].filter(([name]) => fields.includes(name)));
    const reply = await fetch(`${prefix}/preview?${query}`).catch(() => null);
    const html = reply?.ok && !reply.redirected ? await reply.text() : '<p class="prose quiet">No preview: the node did not answer, or you were signed out.</p>';
    if (turn !== latest) return;
    find("#preview").innerHTML = html;
    localize(find("#preview"));
  });
  find("[aria-invalid=true]")?.focus();
}

// A save after the sign-in has ended would trade the form for the sign-in page.
function keepUnsavedText(editor) {
  editor.addEventListener("submit", async (event) => {
    event.preventDefault();
    const reply = await fetch(`${prefix}/preview`).catch(() => null);
    if (reply && !reply.redirected) return editor.submit();
    find("#unsaved").hidden = false;
    find("#unsaved a").focus();
  });
}

// The code comes in the fragment, which no server or log sees.
function redeemCode(form) {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (!code) return;
  history.replaceState(null, "", location.pathname + location.search);
  form.elements.code.value = code;
  form.submit();
}

localize(document);
find("#zone")?.replaceChildren(zone);
find("#zones")?.append(...[...new Set([zone, ...Intl.supportedValuesOf("timeZone")])].map((name) => new Option(name)));
for (const input of findAll("[data-own-zone]")) input.value = zone;
findAll(".bulk").forEach(countSelection);
findAll("#editor").forEach(previewSchedule);
findAll("#editor").forEach(keepUnsavedText);
for (const form of findAll("#sign-in")) {
  redeemCode(form);
  addEventListener("hashchange", () => redeemCode(form));
}
// The end of the output is where a run is now, or where it went wrong.
for (const output of findAll("#output")) output.scrollTop = output.scrollHeight;
followManualRuns();
keepFresh();

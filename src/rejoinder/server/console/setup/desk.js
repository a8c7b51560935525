// Connecting a help desk, and the schedule that then pulls from it.

import { get, patch, post, remove } from "../common/api.js";
import { $, $$, el, fill, onSubmit } from "../common/dom.js";
import { failure, loading, note } from "../common/notices.js";
import { showProblems, when } from "./schedule.js";

const INTERVALS = {
  pull_minutes: { unit: "minutes", 1: "Every minute", 5: null, 15: null, 60: "Every hour" },
  train_hours: { unit: "hours", 6: null, 24: "Daily", 168: "Weekly" },
};
const NO_TICKETS = "It shows no tickets, though. Check that this account may see them.";
const form = $("connecting");
const say = (...content) => fill($("desk-note"), content);
let desks = [];
let shownIntervals;

export const events = new EventTarget();
export const titleOf = (name) => desks.find(({ desk }) => desk === name)?.title ?? name;
const isReady = ({ variables }) => variables.every((each) => each.is_set || !each.is_required);

export async function showDesks() {
  ({ desks } = await get("desks"));
  const select = form.elements.desk;
  const chosen = select.value || desks.find(isReady)?.desk;
  fill(select, select.firstChild, desks.map(({ desk, title }) => new Option(title, desk)));
  select.value = chosen ?? "";
  showVariables();
}

function showVariables() {
  const chosen = desks.find(({ desk }) => desk === form.elements.desk.value);
  for (const part of $$("[data-chosen]", form)) part.hidden = !chosen;
  fill($("variables"), chosen?.variables.map(row));
  $("connect").classList.toggle("primary", Boolean(chosen) && isReady(chosen));
}

function row({ name, holds, is_required, is_set }) {
  const unset = is_required ? el("span.badge.is-check", "Not set") : el("span.badge", "Optional");
  return el(
    "li",
    el("div", el("code", name), el("p.aside", holds)),
    is_set ? el("span.badge.is-approved", "Set") : unset,
  );
}

/** `schedule` is the status's, and is null unless a desk is connected. */
export function showSchedule(schedule) {
  form.hidden = Boolean(schedule);
  $("connected").hidden = !schedule;
  if (!schedule) return;
  $("pull-standing").textContent = standing(schedule);
  showProblems($("pull-problems"), "pull", schedule.pull);
  $("pull-now").classList.toggle("primary", schedule.pull.is_failing);
  const intervals = `${schedule.pull_minutes} ${schedule.train_hours}`;
  if (intervals === shownIntervals) return; // A choice that is being made stays.
  shownIntervals = intervals;
  for (const name of Object.keys(INTERVALS)) showInterval(name, schedule[name]);
}

function standing({ address, pull: { succeeded, is_running, next } }) {
  const last = succeeded
    ? `Last pulled from ${address} ${when(succeeded)}.`
    : `The first pull from ${address} has yet to finish.`;
  if (is_running) return `${last} Pulling now…`;
  return `${last} ${next ? `The next starts ${when(next, "shortly")}.` : "Pulling is turned off."}`;
}

/** An interval that was set through the API is offered too. */
function showInterval(name, value) {
  const { unit, ...labels } = INTERVALS[name];
  const choices = Object.entries(value ? { [value]: null, ...labels } : labels);
  const options = choices.map(([count, label]) => new Option(label ?? `Every ${count} ${unit}`, count));
  fill($("intervals").elements[name], options, new Option("Never", "")).value = value ?? "";
}

async function change(request, done = () => say()) {
  try {
    done(await request);
    events.dispatchEvent(new Event("changed"));
  } catch (error) {
    say(failure(error));
  }
}

function signedIn({ address, has_tickets }, outcome) {
  const said = `${outcome} ${address}.`;
  say(has_tickets ? note("good", said) : note("warning", `${said} ${NO_TICKETS}`));
}

form.elements.desk.onchange = () => {
  say();
  showVariables();
};

onSubmit(form, ({ desk, since }, button) => {
  say(loading("Signing in…"));
  if (button?.id === "check-desk")
    return change(post("desk/check", { desk }), (found) => signedIn(found, "Signed in to"));
  const connecting = post("desk", { desk, since: since || null });
  return change(connecting, (found) => signedIn(found, "Connected to"));
});

onSubmit($("intervals"), (fields) => {
  const chosen = Object.entries(fields).map(([name, value]) => [name, Number(value) || null]);
  return change(patch("desk", Object.fromEntries(chosen)), () => say(note("good", "Saved.")));
});

$("pull-now").onclick = () => change(post("desk/pull"));
$("disconnect").onclick = () =>
  confirm("Stop pulling and retraining? What was pulled stays.") &&
  change(remove("desk"), () => say(note("good", "Disconnected. What was pulled stays.")));

// How old the model is, what it has yet to learn, and when the schedule will train it.

import { $ } from "../common/dom.js";
import { forceButton } from "../common/jobs.js";
import { counted, number } from "../common/words.js";
import { showProblems, when } from "./schedule.js";

const PAUSES = {
  off: "Scheduled training is turned off.",
  rolled_back: "Someone went back to this model, so scheduled training waits until you train.",
  first_pull: "A scheduled training follows the first pull.",
  little_to_learn: "The next scheduled training waits until there is enough to learn.",
};
const NO_PROBLEMS = { notices: [] };

/** Say whether a lead should train, since there is something new and no schedule will. */
export function isTrainingDue({ model, freshness, schedule }) {
  const task = schedule?.train;
  if (!model || task?.is_failing) return true;
  const isScheduled = task && !["off", "rolled_back"].includes(task.paused);
  return freshness.conversations > 0 && !isScheduled;
}

export function showTraining({ model, freshness, schedule }) {
  const task = schedule?.train;
  const text = [model && toLearn(freshness), task && following(task)].filter(Boolean).join(" ");
  Object.assign($("freshness"), { textContent: text, hidden: !text });
  const action = task?.failure?.code === "worse_model" && forceButton();
  showProblems($("train-problems"), "scheduled training", task ?? NO_PROBLEMS, action);
}

function toLearn({ conversations, feedback, held_out }) {
  const parts = [
    conversations && counted(conversations, "new or changed conversation"),
    held_out && `${counted(held_out, "conversation")} held out to check it`,
    feedback && `${number(feedback)} ${feedback === 1 ? "reply" : "replies"} from agents’ feedback`,
  ].filter(Boolean);
  if (!parts.length) return "Nothing has come since it was trained.";
  return `Yet to learn: ${new Intl.ListFormat("en-GB").format(parts)}.`;
}

function following({ is_running, paused, next }) {
  if (is_running) return "A scheduled training is running…";
  return PAUSES[paused] ?? `The next scheduled training starts ${when(next, "shortly")}.`;
}

// Report: shows the server's own rendering of it, and lets a lead act on it.

import { latestOnly } from "../client/latest.js";
import { get, patch } from "../common/api.js";
import { $, el, fill } from "../common/dom.js";
import { onErased } from "../common/erasures.js";
import { onFinished } from "../common/jobs.js";
import { blank, failure, loading, toast } from "../common/notices.js";
import { offerSteps, onArticleSaved } from "./steps.js";
import * as usage from "./usage.js";

const latest = latestOnly();

export function show() {
  usage.show();
  if (!$("report-body").children.length) fill($("report-note"), loading("Loading the report…"));
  return latest(get("report", { format: "fragment" }), loaded, failed);
}

function loaded(fragment) {
  fill($("report-note"));
  $("report-actions").hidden = false;
  // The only markup that the console takes from outside. The server has escaped all text in it.
  $("report-body").innerHTML = fragment;
  offerSteps($("report-body"));
  $("threshold-actions")?.append(
    el("button.primary", { onclick: useThreshold }, "Use this threshold"),
  );
}

function failed(error) {
  if (error.code !== "no_report") return fill($("report-note"), failure(error, show));
  fill($("report-body")); // An erasure deletes the report.
  $("report-actions").hidden = true;
  const make = el("button.primary", "Make the report");
  make.dataset.starts = "report";
  const how =
    "It trains on your earlier conversations and tests on the latest, which takes about as long as training.";
  fill($("report-note"), blank("No report yet", how, make));
}

async function useThreshold() {
  await patch("rules", { least_confidence: $("threshold").valueAsNumber });
  await show(); // The chart marks the threshold in use.
  $("threshold")?.focus({ preventScroll: true });
  toast("Saved. Suggestions now use this threshold.");
}

onFinished("report", show);
onArticleSaved(show);
onErased(() => {
  fill($("report-body"));
  if (!$("report-page").hidden) show();
});

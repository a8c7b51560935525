// The sites that may show the panel in a frame.

import { $, fill, onSubmit } from "../common/dom.js";
import { failure, note } from "../common/notices.js";
import { counted } from "../common/words.js";
import { ruleList } from "./rules.js";

const form = $("framing");
const rule = ruleList("frame_origins", (sites) => `Allowed now: ${sites.join(", ") || "no site"}.`);

export function showFraming(origins) {
  rule.saw(origins);
  form.elements.origins.value = origins.join("\n");
}

onSubmit(form, async ({ origins }) => {
  try {
    const sites = await rule.save(origins.match(/\S+/g) ?? []);
    showFraming(sites);
    const saved = `Saved. ${counted(sites.length, "site")} may frame the panel.`;
    fill($("framing-note"), note("good", saved));
  } catch (error) {
    fill($("framing-note"), failure(error));
  }
});
form.oninput = () => fill($("framing-note"));

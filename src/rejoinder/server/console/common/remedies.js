// What a lead can do about an error, by its code. `failure` puts the link under the message.

import { el } from "./dom.js";
import { remedies } from "./notices.js";

const step = (name, label) => el("a.button", { href: `#setup/${name}` }, label);

function train() {
  const link = step("train", "Train");
  link.dataset.starts = "train";
  return link;
}

/** Call it only for a lead in the console, since nobody else can follow the links. */
export function offerRemedies() {
  remedies
    .set("untrained", train)
    .set("damaged_model", train)
    .set("too_little_history", () => step("import", "Import conversations"));
}

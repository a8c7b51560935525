// The privacy rules in the rules dialog: the number of customers, and what is never personal.

import { el, fill, onSubmit } from "../common/dom.js";

/** Returns the controls and a function that shows rules in them. `save` says whether it worked. */
export function privacyRules(save) {
  let terms = [];
  const count = el("input", { name: "count", type: "number", min: 3, required: true });
  const customers = el(
    "form.one-line",
    el("label", "Customers that a wording must have gone to ", count),
    el("button", "Set number"),
  );
  const list = el("ul.rows", { id: "public-terms", ariaLabel: "Never personal" });
  const term = el("input", { name: "term", required: true, autocomplete: "off" });
  const newTerm = el(
    "form.one-line",
    el("label", "Term or domain ", term),
    el("button", "Mark as public"),
  );

  function row(name) {
    const onclick = () => {
      term.focus();
      save({ never_personal: terms.filter((other) => other !== name) });
    };
    const button = el("button.quiet.small", { ariaLabel: `Remove ${name}`, onclick }, "Remove");
    return el("li", el("p", name), button);
  }

  onSubmit(customers, () => save({ min_customers: count.valueAsNumber }));
  onSubmit(newTerm, async () => {
    if (await save({ never_personal: [...terms, term.value] })) newTerm.reset();
  });

  return {
    controls: [
      el("h3.divided", "Privacy"),
      el("p.aside", "Both rules hold from the next training."),
      customers,
      el("p.aside", "These terms, and links to these domains, are never taken for personal details."),
      list,
      newTerm,
    ],
    show({ min_customers, never_personal }) {
      count.value = min_customers;
      terms = never_personal;
      fill(list, terms.map(row));
    },
  };
}

// The privacy rules in the rules dialog: the number of customers, and what is never personal.

import { el, fill, onSubmit } from "../common/dom.js";

/**
 * Returns the controls and a function that shows rules in them. `save` takes the control's name and
 * a function from the rules to their changes, and says whether it worked.
 */
export function privacyRules(save) {
  const editTerms = (key, edit) =>
    save(key, ({ never_personal }) => ({ never_personal: edit(never_personal) }));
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
      editTerms(`term ${name}`, (terms) => terms.filter((other) => other !== name));
    };
    const button = el("button.quiet.small", { ariaLabel: `Remove ${name}`, onclick }, "Remove");
    return el("li", el("p", name), button);
  }

  onSubmit(customers, () => save("customers", () => ({ min_customers: count.valueAsNumber })));
  onSubmit(newTerm, async () => {
    if (await editTerms("term", (terms) => [...terms, term.value])) newTerm.reset();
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
    /** A number that is being typed stays, unless it has changed since the rules `before`. */
    show({ min_customers, never_personal }, before) {
      if (min_customers !== before?.min_customers) count.value = min_customers;
      fill(list, never_personal.map(row));
    },
  };
}

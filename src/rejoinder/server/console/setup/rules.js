// Replacing one of the rules' lists, without overwriting what another lead put there unseen.

import { client, get } from "../common/api.js";

/** Returns a list of the rules. `describe` says in a sentence what a value of it means. */
export function ruleList(name, describe) {
  let seen;

  /** Returns the list as it was saved. */
  async function save(wanted) {
    const { version, [name]: current } = await get("rules");
    if (JSON.stringify(current) !== JSON.stringify(seen)) {
      seen = current;
      const message = `Someone changed this meanwhile, so nothing was saved. ${describe(current)} Save again to replace that.`;
      throw Object.assign(new Error(message), { code: "conflict" });
    }
    const body = { [name]: wanted };
    return (seen = (await client.call("PATCH", "rules", { body, query: { version } }))[name]);
  }

  return { save, saw: (list) => (seen = list) };
}

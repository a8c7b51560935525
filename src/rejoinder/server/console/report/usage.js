// Use and typing saved, for each agent and each template.

export function show() {}

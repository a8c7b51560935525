"""What holds for every route, as the OpenAPI page and the manual's reference begin with it."""

from rejoinder.core.conversation import MAX_CANDIDATES, MAX_TEXT_LENGTH
from rejoinder.server.access import FOR_AGENTS, MAX_ATTEMPTS, MIN_TOKEN_LENGTH
from rejoinder.server.bodies import MAX_DEPTH, MAX_JSON_BYTES
from rejoinder.server.generation import MAX_QUEUED
from rejoinder.server.routes import articles, conversations, templates
from rejoinder.server.service import MAX_WAITING_WRITES

_MB = 10**6

OVERVIEW = f"""`rejoinder serve` answers at `http://127.0.0.1:8000`. `/docs` shows these routes as a
page that needs no other host, and `/openapi.json` as a schema. Bodies are read as JSON in UTF-8,
whatever their `Content-Type`.

```sh
curl localhost:8000/v1/suggest -H "Authorization: Bearer $REJOINDER_TOKEN" \\
  -d '{{"messages": [{{"role": "customer", "text": "Where is my parcel?"}}]}}'
```

## Who gets in

With no token, whoever is on this machine is a lead. `Host` must then be `localhost` or a loopback
address, and a request that came through a proxy is refused. Once `REJOINDER_TOKEN` is set or any
token is stored, a request needs a token or the console's cookie.

A lead may use every route, and their name is recorded as `changed_by`. An agent's name replaces
`agent` in each request, so use the name that the history has. An agent may use
{", ".join(f"`{path}`" for path in sorted(FOR_AGENTS))}.

- Only a hash of each token is stored. Signing in at `/sign-in` sets a signed `HttpOnly`, `SameSite`
  cookie for 30 days. Signing out ends that cookie and any copy of it, and revoking a token ends all
  of its cookies. To end everyone's, delete `cookie.secret` in the workspace and restart.
- An address may send {MAX_ATTEMPTS} wrong tokens a minute, and then gets 429. Behind a proxy all
  share one address, so the limit never holds back a cookie, or a right token of {MIN_TOKEN_LENGTH}
  characters or more.
- A browser's request from another site is refused, unless it carries a bearer token. No CORS
  headers are sent.
- `/extension.zip` is the browser extension for this server. `/panel` and `/chatwoot` are the pages
  that a help desk may frame. Once a site may do so, they and the console's scripts need no token.

## Background work

Training, mining, cleaning and the report are jobs. One runs at a time, in another process at lower
priority, and it ends with the server. Its route answers 202, and `GET /v1/jobs/{{id}}` follows it.

The server looks five times a second for a new model, and the old one answers until that is loaded,
or if it is damaged. Curation and `forget` hold from the very next request. Generators and
summarisers take turns in a process of their own, so they never hold up suggestions.

## Limits

| What | Limit |
|---|---|
| A JSON body | {MAX_JSON_BYTES // _MB} MB, and {MAX_DEPTH} levels deep |
| A message | {MAX_TEXT_LENGTH:,} characters |
| A file of conversations | {conversations.MAX_FILE_BYTES // _MB:,} MB; the command takes more |
| A file of articles | {articles.MAX_FILE_BYTES // _MB:,} MB; the command takes more |
| A file of macros | {templates.MAX_FILE_BYTES // _MB:,} MB |
| Headers | 64 kB, within 20 seconds |
| A body that pauses, or falls behind 1 kB a second | 30 seconds, and then 408 |
| Silence between requests | 75 seconds |
| An answer that the client does not read | 60 seconds, on Linux |
| A write's wait for a busy database | 4 seconds, and then 503 |
| Feedback, which waits for as long as it must | {MAX_WAITING_WRITES} requests in line |
| Candidates to rank | {MAX_CANDIDATES:,} |
| Drafts and summaries | {MAX_QUEUED} in line, and 5 minutes each with the wait |
| Stored tokens | 1,000 |

An upload lies, as it was sent, in a private temporary folder until it is answered. One that a crash
left is deleted when a server next starts with the same `TMPDIR`.

## Errors

An error is `{{"error": "cause and remedy", "code": "a_fixed_name"}}`. Its wording may change, so go
by its code. A 429 or a 503 has `Retry-After`. After a 503 nothing was stored, unless PostgreSQL
failed while committing. A job or a scheduled task that fails has these codes too, or
`interrupted` if its server stopped meanwhile.
"""

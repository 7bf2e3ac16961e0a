// Talking to the server. A refusal becomes an error with the server's reason and status.

const GONE = "The server does not answer. The match is saved: start it again with --resume.";

export async function ask(name, body) {
  const options = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`api/${name}`, options).catch(() => {
    throw new Error(GONE);
  });
  const answer = await response.json().catch(() => ({ error: "The server failed." }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

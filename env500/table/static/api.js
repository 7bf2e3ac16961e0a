// Talking to the server. A refusal becomes an error with the server's reason and status.

export const GONE = 0;

async function fetched(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw Object.assign(new Error("The server does not answer."), { status: GONE });
  });
  if (response.ok) return response;
  const isJson = response.headers.get("content-type") === "application/json";
  const reason = isJson ? (await response.json()).error : await response.text();
  throw Object.assign(new Error(reason), { status: response.status });
}

export const ask = async (name, body) =>
  (await fetched(`api/${name}`, body && { method: "POST", body: JSON.stringify(body) })).json();

export const prepare = async path => (await fetched(path)).text();

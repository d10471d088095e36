// Calls to the node's JSON routes.

/**
 * GETs JSON, or POSTs `body`. Throws an Error whose message is fit to show.
 * @template [Answer=unknown] One of the shapes in api.d.ts, which the caller names.
 * @param {string} url
 * @param {object} [body]
 * @returns {Promise<Answer>}
 */
export async function request(url, body) {
  const options = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(url, options).catch(() => {
    throw new Error("The node does not answer. Check that it is still running.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.message);
  return answer;
}

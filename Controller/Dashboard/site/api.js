// The controller's routes, and the token for them.

const PATIENCE_MS = 10000;

export class Refusal extends Error {}

export const token = {
    get: () => sessionStorage.getItem('token'),
    set: (/** @type {string} */ text) => sessionStorage.setItem('token', text),
    forget: () => sessionStorage.removeItem('token'),
};

/**
 * @template {keyof Replies} Route
 * @param {Route} route
 * @param {Record<string, string>} query
 * @returns {Promise<Replies[Route]>}
 */
export async function get(route, query = {}) {
    const patience = new AbortController();
    setTimeout(() => patience.abort(), PATIENCE_MS);
    const response = await fetch(`v1/${route}?${new URLSearchParams(query)}`, {
        headers: {Authorization: `Bearer ${encodeURIComponent(token.get() ?? '')}`},
        signal: patience.signal,
    });
    const body = await response.json();
    if (!response.ok) {
        throw[401, 403].includes(response.status) ? new Refusal(body.message) : new Error(body.message);
    }
    return body;
}

// What pages are built of. Text enters the document only as text nodes, so a name cannot become markup.

/** @typedef {Node | string} Content */

/** @param {string} id */
export const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string} tag
 * @param {string} className
 * @param {Content[]} content
 */
export function element(tag, className, ...content) {
    const made = document.createElement(tag);
    made.className = className;
    made.append(...content);
    return made;
}

/** @param {Content[]} content */
export const note = (...content) => element('p', 'quiet', ...content);

/**
 * Keeps what is there if nothing differs, and while the user has some of it selected.
 * @param {string} id
 * @param {Content[]} content
 */
export function show(id, ...content) {
    const [place, selection] = [byId(id), getSelection()];
    const fresh = /** @type {HTMLElement} */ (place.cloneNode());
    fresh.append(...content);
    if (!place.isEqualNode(fresh) && !(selection?.type === 'Range' && place.contains(selection.anchorNode))) {
        place.replaceChildren(...Array.from(fresh.childNodes));
    }
}

/**
 * @param {string[]} headings One that starts with '>' is of numbers.
 * @param {Content[][]} rows
 * @param {string} none Stands in for a table with no rows.
 */
export function table(headings, rows, none) {
    const row = (/** @type {string} */ tag, /** @type {Content[]} */ cells) =>
        element('tr', '', ...cells.map((cell, column) => {
            const made = element(tag, headings[column].startsWith('>') ? 'number' : '', cell);
            made.title = typeof cell === 'string' && cell.length > 40 ? cell : '';
            return made;
        }));
    return rows.length === 0 ?
        note(none) :
        element(
            'table', '', element('thead', '', row('th', headings.map(text => text.replace('>', '')))),
            element('tbody', '', ...rows.map(cells => row('td', cells))));
}

/**
 * @param {[className: string, part: number][]} pieces
 * @param {string} label
 */
export function bar(pieces, label) {
    const widths = pieces.map(([className, part]) => {
        const piece = element('span', className);
        piece.style.width = `${Math.round(100 * Math.min(1, part || 0))}%`;
        return piece;
    });
    return element('span', '', element('span', 'bar', ...widths), label);
}

/** @param {number} value */
export const number = value => value.toLocaleString(
    undefined,
    {maximumFractionDigits: value < 1 ? 2 :
         value < 100                  ? 1 :
                                        0});

/** @param {number} bytes */
export const megabytes = bytes => number(bytes / 2 ** 20);

/** @param {number} part */
export const percent = part => `${number(100 * part)}%`;

/** @param {string} name */
export const policyName = name => name || '(no policy)';

/** @param {string} text */
export const status = text => element('span', text === 'Ok' || text === 'Cleared' ? 'good' : 'bad', text);

/** @param {Times} times */
export function latency({heldMs, networkMs, deviceMs}) {
    const sum = heldMs + networkMs + deviceMs;
    return bar(
        [['held', heldMs / sum], ['network', networkMs / sum], ['device', deviceMs / sum]],
        [heldMs, networkMs, deviceMs].map(number).join(' + '));
}

export const latencyKey = () => ['held', 'network', 'device'].map(name => element('span', `key ${name}`, name));

/**
 * @param {number} count
 * @param {string} what
 */
export const leftOut = (count, what) =>
    count > 0 ? `${number(count)} more ${what} are not shown; the filter finds them.` : '';

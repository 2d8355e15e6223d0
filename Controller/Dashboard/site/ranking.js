// Who is the noisy neighbour: now, or from the usage that the controller keeps by the hour.

import {get} from './api.js';
import {bar, latency, latencyKey, leftOut, megabytes, note, number, percent, policyName, show, table} from './parts.js';

const ROWS = 10;
const HOUR_MS = 3600000;

// Usage is read anew once a minute.
/** @type {{key: string, reply: UsageReply} | undefined} */
let kept;

/**
 * @param {string} period
 * @param {Date} now
 * @returns {number[]} Its start and its end, as whole hours since 1970.
 */
function hoursOf(period, now) {
    const at = (/** @type {number} */ days, /** @type {number} */ hour) =>
        new Date(now.getFullYear(), now.getMonth(), now.getDate() + days, hour).getTime() / HOUR_MS;
    const next = Math.floor(now.getTime() / HOUR_MS) + 1;
    return period === 'night' ? [Math.floor(at(-1, 18)), Math.ceil(at(0, 8))] :
                                [next -
                                     (period === 'hour'    ? 1 :
                                          period === 'day' ? 24 :
                                                             168),
                                 next];
}

/** @param {Overview} overview */
export function showNow({vms, vmsLeftOut, total}) {
    const rows = vms.slice(0, ROWS).map(
        ({name, policies, load}) =>
            [name,
             policies.map(policyName).join(', '),
             bar([['', load.deviceTime / total.deviceTime]], percent(load.deviceTime / total.deviceTime || 0)),
             number(load.iops),
             megabytes(load.bytesPerSecond),
             latency(load),
    ]);
    show(
        'ranking',
        table(
            ['VM', 'Policy', 'Part of all device time', '>IOPS', '>MB/s', 'Latency, ms'], rows,
            'No IO in the last minute.'),
        note(leftOut(vmsLeftOut + vms.length - rows.length, 'VMs'), ...rows.length > 0 ? latencyKey() : []));
}

/**
 * @param {string} period
 * @param {string} filter
 */
export async function showPast(period, filter) {
    const [from, to] = hoursOf(period, new Date());
    const key = `${from} ${to} ${Math.floor(Date.now() / 60000)}`;
    if (kept?.key !== key) {
        kept = {key, reply: await get('usage', {fromUnixSeconds: `${from * 3600}`, toUnixSeconds: `${to * 3600}`})};
    }

    /** @type {Map<string, {policies: Set<string>, requests: number, bytes: number, time: number}>} */
    const sums = new Map();
    let allTime = 0;
    for (const row of kept.reply.usage.filter(each => Number(each.requests) > 0)) {
        const sum = sums.get(row.vm || row.user) ?? {policies: new Set(), requests: 0, bytes: 0, time: 0};
        sums.set(row.vm || row.user, {
            policies: sum.policies.add(policyName(row.policy)),
            requests: sum.requests + Number(row.requests),
            bytes: sum.bytes + Number(row.bytes),
            time: sum.time + Number(row.deviceNs)
        });
        allTime += Number(row.deviceNs);
    }

    const ranked = [...sums]
                       .filter(([name]) => name.toLowerCase().includes(filter.toLowerCase()))
                       .sort((a, b) => b[1].time - a[1].time);
    const rows = ranked.slice(0, ROWS).map(
        ([name, sum]) =>
            [name, [...sum.policies].join(', '), bar([['', sum.time / allTime]], percent(sum.time / allTime || 0)),
             number(sum.requests), megabytes(sum.bytes)]);
    const span =
        [from, to]
            .map(hour => new Date(hour * HOUR_MS).toLocaleString(undefined, {dateStyle: 'medium', timeStyle: 'short'}))
            .join(' to ');
    const gaps = [...new Set(kept.reply.gaps.map(gap => gap.cause))];
    show(
        'ranking',
        table(
            ['VM', 'Policy', 'Part of all device time', '>Requests', '>MB'], rows, 'No IO is on record for that time.'),
        note(`${span}. ${leftOut(ranked.length - rows.length, 'VMs')}`),
        ...gaps.map(cause => note(`Some of it may be missing: ${cause}.`)));
}

// The lists: pools, shares, flows, hosts and alerts.

import {UNITS} from './charts.js';
import {bar, element, latency, latencyKey, leftOut, megabytes, note, number, percent, policyName, show, status, table} from './parts.js';

export const MOST_ROWS = 200;
const MOST_SHARES = 6;

/** @param {Amounts} amounts */
const budget = amounts =>
    UNITS.filter(([field]) => amounts[field] > 0)
        .map(([field, unit, scale]) => `${number(scale * amounts[field])} ${unit.replace('normalized ', '')}`)
        .join(', ');

/**
 * @param {string} filter
 * @param {string[]} names
 */
const fits = (filter, ...names) => names.some(name => name.toLowerCase().includes(filter.toLowerCase()));

/** @param {Overview} overview */
export function showPools({policies, policiesLeftOut}) {
    const rows = policies.map(
        ({name, depth, floor, ceiling, weight, load, troubles}) =>
            [`${'\u2003'.repeat(depth)}${depth > 0 ? '\u2514 ' : ''}${policyName(name)}`,
             budget(floor),
             budget(ceiling),
             `${weight}`,
             number(load.flows),
             number(load.normalizedIops),
             megabytes(load.bytesPerSecond),
             latency(load),
             status(troubles.join(', ') || 'Ok'),
    ]);
    show(
        'pools',
        table(
            ['Policy', 'Floor', 'Ceiling', '>Weight', '>Flows', '>Normalized IOPS', '>MB/s', 'Latency, ms', 'Status'],
            rows, 'No policies.'),
        note(leftOut(policiesLeftOut, 'policies')));
}

/**
 * @param {Overview} overview
 * @param {Status} fleet
 * @param {string} filter
 */
export function showShares(overview, fleet, filter) {
    const loads = new Map(overview.shares.map(share => [share.name, share.load]));
    const all = fleet.shares.map(share => {
        const {normalizedIops = 0, bytesPerSecond = 0} = loads.get(share.name) ?? {};
        const part = (/** @type {number} */ used, /** @type {number} */ capacity) => capacity > 0 ? used / capacity : 0;
        return {
            share,
            normalizedIops,
            bytesPerSecond,
            used: Math.max(part(normalizedIops, share.capacityIops), part(bytesPerSecond, share.capacityBytesPerSecond))
        };
    });
    const named = all.filter(({share}) => fits(filter, share.name));
    const shares =
        (named.length > 0 ? named : all).sort((a, b) => b.used - a.used || b.normalizedIops - a.normalizedIops);
    const cards =
        shares.slice(0, MOST_SHARES)
            .flatMap(
                ({share, normalizedIops, bytesPerSecond, used}) =>
                    [element(
                         'h3', '', share.name,
                         element(
                             'span', 'quiet', `, ${number(normalizedIops)} IOPS, ${megabytes(bytesPerSecond)} MB/s`)),
                     ...share.capacityIops + share.capacityBytesPerSecond > 0 ?
                         [
                             element('div', '', bar([['', used]], `${percent(used)} of ${budget({
                                                        normalizedIops: share.capacityIops,
                                                        bytesPerSecond: share.capacityBytesPerSecond,
                                                        deviceTime: 0
                                                    })} in use`)),
                             element(
                                 'div', share.reserved > 1 ? 'bad' : '',
                                 bar([['held', share.reserved]],
                                     `${percent(Math.max(0, 1 - share.reserved))} left for new floors`)),
                         ] :
                         [note('Its capacity is unknown: declare it, or run ioflow calibrate.')],
    ]);
    show(
        'shares', ...cards,
        note(shares.length === 0 ? 'No shares yet.' : leftOut(shares.length - MOST_SHARES, 'shares')));
}

/** @param {Flow[]} flows */
export function showFlows(flows) {
    const rows = flows.map(
        flow =>
            [flow.vm || `${flow.user}@${flow.host}`,
             flow.disk,
             flow.share,
             policyName(flow.policy),
             number(flow.iops),
             number(flow.normalizedIops),
             megabytes(flow.bytesPerSecond),
             latency({...flow, networkMs: flow.transitMs}),
             flow.wouldHoldIops ? `would hold ${number(flow.wouldHoldIops)}/s` :
                                  flow.limit && `${flow.limit}, at ${flow.limitStage}`,
             status(flow.status),
    ]);
    show(
        'flow-list',
        table(
            ['VM', 'Disk', 'Share', 'Policy', '>IOPS', '>Normalized', '>MB/s', 'Latency, ms', 'Limit', 'Status'], rows,
            'No IO in the last minute.'),
        note(
            rows.length === MOST_ROWS ? `These are the busiest ${MOST_ROWS}; the filter finds the others.` : '',
            ...latencyKey()));
}

/**
 * @param {Status} fleet
 * @param {string} filter
 */
export function showHosts(fleet, filter) {
    const stages = fleet.stages.filter(stage => fits(filter, stage.host, stage.status))
                       .sort((a, b) => Number(a.status === 'Ok') - Number(b.status === 'Ok'));
    const rows = stages.slice(0, MOST_ROWS)
                     .map(
                         stage =>
                             [stage.host,
                              stage.stage,
                              stage.role,
                              stage.shares.join(', '),
                              stage.slaveVersion,
                              stage.stageVersion,
                              `${stage.generation}`,
                              number(stage.heldNow),
                              status(`${stage.status} ${stage.error}`.trim()),
    ]);
    show(
        'host-list',
        table(
            ['Host', 'Stage', 'Role', 'Shares', 'Slave version', 'Stage version', '>Generation', '>Held', 'Status'],
            rows, 'No stages.'),
        note(`Controller ${fleet.version}, generation ${fleet.generation}. ${
            leftOut(stages.length - rows.length, 'stages')}`));
}

/**
 * @param {string} id
 * @param {Alert[]} alerts
 * @param {string} filter
 */
export function showAlerts(id, alerts, filter) {
    const rows = alerts.filter(alert => fits(filter, alert.subject, alert.vm, alert.kind, alert.message))
                     .slice(0, MOST_ROWS)
                     .map(
                         alert =>
                             [new Date(alert.time).toLocaleString(),
                              `${alert.eventId}`,
                              alert.kind,
                              status(alert.state),
                              alert.subject || alert.vm || alert.user,
                              alert.message,
    ]);
    show(id, table(['Time', '>Event', 'Kind', 'State', 'Subject', 'Message'], rows, 'None.'));
}

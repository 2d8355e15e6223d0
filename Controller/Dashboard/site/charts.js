// Each tenant's rate against its floor and its ceiling, over the last minutes for which this page has been open.

import {byId, element, number, policyName} from './parts.js';

const MOST = 8;
const KEPT_SECONDS = 300;
const LEAST_SECONDS = 30;
const HEIGHT = 130;

/** @type {[field: keyof Amounts, unit: string, scale: number][]} */
export const UNITS = [
    ['normalizedIops', 'normalized IOPS', 1], ['bytesPerSecond', 'MB/s', 2 ** -20], ['deviceTime', '% of a device', 100]
];

/** @type {Map<string, {at: number, policy: PolicyLoad | null}[]>} */
let histories = new Map();

/** @type {Map<string, {figure: HTMLElement, plot: uPlot}>} */
const charts = new Map();

/** @param {Overview} overview */
export function record({policies}) {
    const at = Date.now() / 1000;
    histories = new Map(policies.map(policy => {
        const past =
            (histories.get(policy.name) ?? []).filter(sample => sample.at > at - KEPT_SECONDS && sample.at < at);

        // No line is drawn across a time of which nothing is known.
        const gap = at - (past.at(-1)?.at ?? at) > 5 ? [{at: at - 1, policy: null}] : [];
        return [policy.name, [...past, ...gap, {at, policy}]];
    }));
}

function createChart() {
    const figure = element('figure', '', element('h3', ''));
    byId('charts').append(figure);

    // With no cursor on the chart, the legend has the latest values.
    const value =
        (/** @type {{data: (number | null)[][]}} */ plot, /** @type {number | null} */ shown,
         /** @type {number} */ series) => {
            const amount = shown ?? plot.data[series].at(-1);
            return typeof amount === 'number' ? number(amount) : 'none';
        };
    const options = {
        width: figure.clientWidth,
        height: HEIGHT,
        cursor: {drag: {x: false}},
        scales: {
            x: {
                range:
                    (/** @type {uPlot} */ _, /** @type {number} */ least,
                     /** @type {number} */ most) => [Math.min(least, most - LEAST_SECONDS), most]
            },
            y: {
                range:
                    (/** @type {uPlot} */ _, /** @type {number} */ _least,
                     /** @type {number} */ most) => [0, 1.15 * most || 1]
            },
        },
        axes: [
            {
                size: 24,
                space: 80,
                values: (/** @type {uPlot} */ _, /** @type {number[]} */ ticks) =>
                    ticks.map(at => new Date(1000 * at).toTimeString().slice(0, 8))
            },
            {size: 68}
        ],
        series: [
            {}, {label: 'rate', stroke: '#1f6fd0', fill: '#1f6fd022', width: 2},
            {label: 'floor', stroke: '#1a7f4b', dash: [5, 4]}, {label: 'ceiling', stroke: '#c0392b', dash: [5, 4]}
        ].map(series => ({...series, value, points: {show: false}})),
    };
    return {figure, plot: new uPlot(options, [[], [], [], []], figure)};
}

/**
 * @param {Overview} overview
 * @param {boolean} anyDepth Otherwise the tenants are the policies that are in no pool.
 */
export function showCharts({policies}, anyDepth) {
    const busiest = policies.filter(policy => anyDepth || policy.depth === 0)
                        .sort((a, b) => b.load.deviceTime - a.load.deviceTime)
                        .slice(0, MOST);
    for (const [name, {figure, plot}] of charts) {
        if (!busiest.some(policy => policy.name === name)) {
            plot.destroy();
            figure.remove();
            charts.delete(name);
        }
    }

    for (const policy of policies.filter(each => busiest.includes(each))) {
        const {figure, plot} = charts.get(policy.name) ?? createChart();
        charts.set(policy.name, {figure, plot});
        const [field, unit, scale] = UNITS.find(([each]) => policy.floor[each] > 0) ??
            UNITS.find(([each]) => policy.ceiling[each] > 0) ?? UNITS[0];
        const samples = histories.get(policy.name) ?? [];
        const line = (/** @type {'load' | 'floor' | 'ceiling'} */ which) => samples.map(
            sample => sample.policy && (sample.policy[which][field] > 0 || which === 'load') ?
                scale * sample.policy[which][field] :
                null);
        figure.firstElementChild?.replaceChildren(policyName(policy.name), element('span', 'quiet', `, ${unit}`));
        plot.setData([samples.map(sample => sample.at), line('load'), line('floor'), line('ceiling')]);
        if (plot.width !== figure.clientWidth) {
            plot.setSize({width: figure.clientWidth, height: HEIGHT});
        }
    }
}

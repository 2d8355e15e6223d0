// Signing in, the choice of a page, and the polling.

import {get, Refusal, token} from './api.js';
import {record, showCharts} from './charts.js';
import {byId, megabytes, number, show} from './parts.js';
import {showNow, showPast} from './ranking.js';
import {MOST_ROWS, showAlerts, showFlows, showHosts, showPools, showShares} from './tables.js';
import {showTopology} from './topology.js';

const PERIOD_MS = 1000;
const STALE_MS = 5000;

/** @param {string} id */
const valueOf = id => /** @type {HTMLInputElement} */ (byId(id)).value.trim();

/**
 * @type {Record<string, (filter: string, overview: Overview, fleet: Status, active: Alert[]) => void | Promise<void>>}
 */
const pages = {
    overview: (filter, overview, fleet) => {
        showShares(overview, fleet, filter);
        showCharts(overview, filter !== '');
        showPools(overview);
        return valueOf('period') === 'now' ? showNow(overview) : showPast(valueOf('period'), filter);
    },
    flows: async filter => showFlows((await get('flows', {filter, limit: `${MOST_ROWS}`})).flows),
    topology: async filter => showTopology(await get('topology'), filter),
    hosts: (filter, _overview, fleet) => showHosts(fleet, filter),
    alerts: async (filter, _overview, _fleet, active) => {
        showAlerts('active-alerts', active, filter);
        showAlerts('past-alerts', (await get('alerts', {limit: `${MOST_ROWS}`})).alerts, filter);
    },
};

let wake = () => {};
let isWanted = false;

/** @param {string} text */
function notify(text) {
    byId('notice').hidden = text === '';
    show('notice', text);
}

/** Shows the page that the address names, or else the form; and returns that page's name. */
function turn() {
    const name =
        token.get() === null ? '' : Object.keys(pages).find(each => `#${each}` === location.hash) ?? 'overview';
    Object.keys(pages).forEach(each => byId(`${each}-page`).hidden = each !== name);
    document.querySelectorAll('nav a').forEach(
        link => link.toggleAttribute('aria-current', link.getAttribute('href') === `#${name}`));
    byId('sign-in').hidden = name !== '';
    ['sign-out', 'filter', 'totals', 'alert-count'].forEach(id => byId(id).hidden = name === '');
    return name;
}

/** @param {string} page */
async function refresh(page) {
    const filter = valueOf('filter');
    const [overview, fleet, {alerts}] =
        await Promise.all([get('overview', {filter}), get('status'), get('alerts', {active: 'true'})]);
    const {flows, iops, bytesPerSecond} = overview.total;
    record(overview);
    show('totals', `${number(flows)} flows, ${number(iops)} IOPS, ${megabytes(bytesPerSecond)} MB/s`);
    show('alert-count', alerts.length > 0 ? `${alerts.length}` : '');
    await pages[page](filter, overview, fleet, alerts);
    const lost = fleet.stages.filter(stage => stage.status === 'LostCommunication').length;
    notify([
        fleet.mode === 'observe' ? 'Only observing: no policy is enforced.' : '',
        lost > 0 ? `Stages out of contact: ${lost}. Their IO is missing from the sums; see Hosts.` : '',
    ].join(' ').trim());
}

async function poll() {
    let answered = '';
    const markStale = (/** @type {string} */ cause) => {
        document.body.classList.add('stale');
        notify(`${cause}. ${answered && `These figures are from ${answered}. `}Hosts keep their rules meanwhile.`);
    };
    for (;;) {
        isWanted = false;
        const [page, began] = [turn(), performance.now()];
        const slow = setTimeout(() => markStale('The controller is slow to answer'), STALE_MS);
        try {
            if (page !== '' && !document.hidden) {
                await refresh(page);
                answered = new Date().toLocaleTimeString();
                document.body.classList.remove('stale');
            }
        } catch (error) {
            if (error instanceof Refusal) {
                token.forget();
                notify(`Refused: ${error.message}.`);
                turn();
            } else {
                markStale(`No answer from the controller (${error instanceof Error ? error.message : error})`);
            }
        }
        clearTimeout(slow);

        // A controller that takes long over a page gets three times as long for its own work.
        const taken = performance.now() - began;
        await new Promise(resolve => {
            wake = () => resolve(undefined);
            setTimeout(wake, isWanted ? 0 : Math.min(STALE_MS, Math.max(PERIOD_MS - taken, 3 * taken)));
        });
    }
}

function hurry() {
    isWanted = true;
    turn();
    wake();
}

byId('sign-in').addEventListener('submit', event => {
    event.preventDefault();
    token.set(valueOf('token'));
    /** @type {HTMLFormElement} */ (event.target).reset();
    hurry();
});
byId('sign-out').addEventListener('click', () => {
    token.forget();
    location.reload();
});
['filter', 'period'].forEach(id => byId(id).addEventListener('input', hurry));
addEventListener('hashchange', hurry);
document.addEventListener('visibilitychange', hurry);
poll();

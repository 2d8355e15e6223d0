// Hosts, switches, file servers and devices, in columns.

import {leftOut, megabytes, note, percent, show} from './parts.js';

const MOST_IN_A_COLUMN = 40;
const [WIDTH, HEIGHT, ACROSS, DOWN] = [210, 42, 330, 54];

/** @typedef {{column: number, name: string, detail: string, isBad: boolean}} Box */

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} content
 */
function shape(tag, attributes, ...content) {
    const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
    Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, `${value}`));
    made.append(...content);
    return made;
}

/** @param {string} text */
const clipped = text => text.length > 32 ? `${text.slice(0, 31)}\u2026` : text;

/**
 * @param {Topology} topology
 * @returns {Map<string, Box>}
 */
function boxesOf({vms, stages, links, devices}) {
    const servers = new Set(devices.flatMap(device => device.shares.flatMap(share => share.servers)));
    const machines =
        new Set([...stages.map(stage => stage.host), ...servers, ...links.flatMap(link => [link.from, link.to])]);

    /** @type {Map<string, Box>} */
    const boxes = new Map();
    for (const name of machines) {
        const own = stages.filter(stage => stage.host === name);
        const count = vms.filter(vm => vm.host === name).length;
        const trouble = own.find(stage => stage.status !== 'Ok')?.status;
        const column = own.some(stage => stage.role === 'client') || (own.length > 0 && !servers.has(name)) ? 0 :
            servers.has(name)                                                                               ? 2 :
                                                                                                              1;
        const detail = [
            count > 0 ? `${count} VM${count > 1 ? 's' : ''}` : '',
            trouble ?? [...new Set(own.map(stage => stage.role))].join(', ')
        ];
        boxes.set(
            `machine ${name}`,
            {column, name, detail: detail.filter(Boolean).join('; ') || 'no stage', isBad: trouble !== undefined});
    }

    for (const {name, reserved, shares} of devices) {
        boxes.set(`device ${name}`, {
            column: 3,
            name,
            detail: `${percent(reserved)} reserved; ${shares.map(share => share.name).join(', ')}`,
            isBad: reserved > 1
        });
    }
    return boxes;
}

/**
 * @param {Topology} topology
 * @returns {[from: string, to: string, label: string][]}
 */
function edgesOf({stages, links, devices}) {
    const linked = new Set(links.flatMap(link => [link.from, link.to]));

    /** @type {[string, string, string][]} */
    const edges = links.map(
        link =>
            [`machine ${link.from}`,
             `machine ${link.to}`,
             `${megabytes(Math.max(link.forward.bytesPerSecond, link.backward.bytesPerSecond))} of ${
                 megabytes(link.capacityBytesPerSecond)} MB/s`,
    ]);
    for (const device of devices) {
        for (const share of device.shares) {
            const servers = share.servers.map(server => `machine ${server}`);
            servers.forEach(server => edges.push([server, `device ${device.name}`, '']));
            for (const stage of stages.filter(
                     each => each.role === 'client' && each.shares.includes(share.name) && !linked.has(each.host))) {
                (servers.length > 0 ? servers : [
                    `device ${device.name}`
                ]).forEach(end => edges.push([`machine ${stage.host}`, end, '']));
            }
        }
    }
    return edges;
}

/**
 * @param {Topology} topology
 * @param {string} filter It narrows the hosts.
 */
export function showTopology(topology, filter) {
    const boxes = [...boxesOf(topology)]
                      .filter(([, box]) => box.column > 0 || box.name.toLowerCase().includes(filter.toLowerCase()))
                      .sort((a, b) => Number(b[1].isBad) - Number(a[1].isBad));
    const columns = [0, 1, 2, 3]
                        .map(column => boxes.filter(([, box]) => box.column === column).slice(0, MOST_IN_A_COLUMN))
                        .filter(column => column.length > 0);
    const places = new Map(columns.flatMap(
        (column, across) =>
            column.map(([key, box], down) => [key, {box, x: across * ACROSS + 2, y: down * DOWN + 2}])));
    const lines = edgesOf(topology).flatMap(([from, to, label]) => {
        const [a, b] = [places.get(from), places.get(to)].sort((one, other) => (one?.x ?? 0) - (other?.x ?? 0));
        return a && b ?
            [
                shape('line', {x1: a.x + WIDTH, y1: a.y + HEIGHT / 2, x2: b.x, y2: b.y + HEIGHT / 2}),
                shape('text', {class: 'quiet', x: a.x + WIDTH + 4, y: (3 * a.y + b.y) / 4 + HEIGHT / 2 - 5}, label),
            ] :
            [];
    });
    const nodes = [...places.values()].map(
        ({box, x, y}) => shape(
            'g', {class: box.isBad ? 'bad' : '', transform: `translate(${x} ${y})`},
            shape('title', {}, `${box.name}: ${box.detail}`), shape('rect', {width: WIDTH, height: HEIGHT, rx: 6}),
            shape('text', {x: 8, y: 17, 'font-weight': 600}, clipped(box.name)),
            shape('text', {class: 'quiet', x: 8, y: 34}, clipped(box.detail))));
    const size = {
        width: columns.length * ACROSS,
        height: Math.max(0, ...columns.map(column => column.length)) * DOWN,
        role: 'img',
        'aria-label': 'Topology'
    };
    show(
        'graph', shape('svg', size, ...lines, ...nodes),
        note(boxes.length === 0 ? 'No stages.' : leftOut(boxes.length - places.size, 'machines and devices')));
}

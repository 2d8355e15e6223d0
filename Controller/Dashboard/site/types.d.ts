// The parts that the page uses of the .proto files' messages, and of uPlot. JSON has 64-bit integers as strings.
interface Amounts { normalizedIops: number; bytesPerSecond: number; deviceTime: number }
interface Times { heldMs: number; networkMs: number; deviceMs: number }
interface Load extends Amounts, Times { flows: number; iops: number }
interface PolicyLoad { name: string; depth: number; load: Load; floor: Amounts; ceiling: Amounts; weight: number; troubles: string[] }
interface Overview {
  total: Load; vms: {name: string; policies: string[]; load: Load}[]; vmsLeftOut: number;
  policies: PolicyLoad[]; policiesLeftOut: number; shares: {name: string; load: Load}[];
}
interface StageStatus {
  host: string; stage: string; role: string; shares: string[]; status: string; error: string; generation: number;
  heldNow: number; slaveVersion: string; stageVersion: string;
}
interface ShareStatus { name: string; capacityIops: number; capacityBytesPerSecond: number; reserved: number; floorsVerified: boolean }
interface Status { version: string; generation: number; mode: string; stages: StageStatus[]; shares: ShareStatus[] }
interface Flow {
  vm: string; user: string; host: string; disk: string; share: string; policy: string; status: string; limit: string; limitStage: string;
  iops: number; normalizedIops: number; bytesPerSecond: number; heldMs: number; transitMs: number; deviceMs: number; wouldHoldIops?: number;
}
interface UsageReply { usage: {vm: string; user: string; policy: string; requests: string; bytes: string; deviceNs: string}[]; gaps: {cause: string}[] }
interface Alert { time: string; eventId: number; kind: string; state: string; subject: string; message: string; vm: string; user: string }
interface Topology {
  vms: {name: string; host: string}[];
  stages: {host: string; role: string; shares: string[]; status: string}[];
  links: {from: string; to: string; capacityBytesPerSecond: number; forward: {bytesPerSecond: number}; backward: {bytesPerSecond: number}}[];
  devices: {name: string; reserved: number; shares: {name: string; servers: string[]}[]}[];
}
interface Replies {
  overview: Overview; status: Status; flows: {flows: Flow[]}; usage: UsageReply; alerts: {alerts: Alert[]}; topology: Topology;
}
declare class uPlot {
  constructor(options: object, data: (number | null)[][], parent: HTMLElement);
  width: number;
  setData(data: (number | null)[][]): void;
  setSize(size: {width: number; height: number}): void;
  destroy(): void;
}

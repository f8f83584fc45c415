// The data of a report, as the C files in the folder above write it and as the page keeps it.

/** A table as it is stored (pack.h). */
type Table = Record<string, { texts?: string[]; values: number[] }>;

interface IndexPack {
  title: string;
  command: string | null;
  arch: string;
  runtimes: string[];
  /** Such as a jitdump: how a runtime tells of its code. */
  records: string[];
  withData: boolean;
  threads: number;
  pins: number;
  /** These two are styled text. */
  findings: string | null;
  awaits: string | null;
  methods: Table;
  bodies: Table;
}

interface MethodRecord {
  name: string | null;
  module: string | null;
  own: number;
  /** How many of the next bodies are its versions, and which of those runs. */
  count: number;
  running: number;
  pack: number;
}

interface BodyRecord {
  address: string;
  size: number;
  kind: string;
  tier: string | null;
  fate: string | null;
  samples: number;
}

interface ProfilePack {
  /** 0 if there is no profile, and each thread's stack counts once. */
  rate: number;
  seconds: number;
  wall: boolean;
  total: number;
  complete: number;
  lost: number;
  /** Their samples are not counted. */
  idleThreads: number;
  categories: { name: string; samples: number }[];
  shares: Table;
  blames: Blame[];
}

interface ShareRecord {
  name: string | null;
  module: string | null;
  kind: string;
  /** These two tell nameless functions apart. */
  start: number;
  under: string | null;
  own: number;
  self: number;
  total: number;
  caused: number;
  body: number;
  host: number;
}

interface Blame {
  /** null for the time that no method of the program's own has caused. */
  share: number | null;
  caused: number;
  body: number;
  file: string | null;
  line: number;
  reasons: { activity: string | null; callee: string | null; samples: number }[];
}

/** `up` is the distance to its parent, and a `share` of -1 holds the stacks that stop early. */
interface TreeRecord {
  up: number;
  share: number;
  samples: number;
}

/** Between bodies in the pack "calls", and between shares, with samples, in "neighbours". */
interface CallRecord {
  caller: number;
  callee: number;
  samples: number;
}

interface PinsPack {
  pins: { handle: string; object: string | null; size: number | null; type: string | null }[];
  totals: { handles: number; size: number | null; type: string | null }[];
}

type CodePart = "rows" | "blocks" | "cases" | "positions" | "il" | "source" | "diff";
type CodePack = Record<CodePart | "bodies", Table>;

/** Each part is a count of records in the table of that name. */
interface CodeRecord extends Record<CodePart, number> {
  number: number;
  failure: string | null;
  variablesMissing: string | null;
}

interface RowRecord {
  /** Its bytes and its text, without an address (templates.c). */
  template: string;
  /** Empty for the next of L1, L2 and so on. */
  label: string | null;
  /** The distance to its target, and one more unless that is negative; 0 for none. */
  jump: number;
  /** That address in hex, the callee's number, and the name unless it is the callee's. */
  reference: string | null;
  variables: string | null;
  note: string | null;
  region: string | null;
  samples: number;
  caused: number;
}

interface BlockRecord {
  skip: number;
  rows: number;
  next: number;
  branches: number;
  cases: number;
}

interface PositionRecord {
  rows: number;
  ilSkip: number;
  ilCount: number;
  lineStep: number;
  inlined: string | null;
}

interface DiffRecord {
  /** How far each side moves on in its rows; 0 if it lacks the line. */
  before: number;
  after: number;
  /** null if it is the row's. With `afterName`, the row's name goes between the two. */
  text: string | null;
  afterName: string | null;
  label: string | null;
  region: string | null;
  /** Empty if it is the row's name. */
  comment: string | null;
}

// What the page makes of those.

interface Method {
  name: string;
  module: string | null;
  own: boolean;
  pack: number;
  /** Its versions, oldest first. */
  bodies: CodeBody[];
  running: CodeBody;
  shares: Share[];
}

interface CodeBody extends BodyRecord {
  number: number;
  start: bigint;
  method: Method;
  /** Other code has had some of its addresses. */
  overlaps: boolean;
}

interface Share extends Omit<ShareRecord, "body" | "host"> {
  number: number;
  label: string;
  body: CodeBody | null;
  /** The body that it is most often inlined into. */
  host: CodeBody | null;
}

/** A row of the table of methods. It has a body, a share, or both. */
interface Entry {
  name: string;
  body: CodeBody | null;
  share: Share | null;
}

interface Row extends Omit<RowRecord, "template" | "jump" | "reference"> {
  offset: number;
  bytes: string;
  text: string;
  leaves: boolean;
  target: number | null;
  callee: CodeBody | null;
  name: string | null;
  /** Indexes into the source, which is -1 for none, and into the IL. */
  line: number;
  ilFirst: number;
  ilEnd: number;
  /** Styled text, where the code passes into another inlined call. */
  inlined: string | null;
}

interface Block {
  first: number;
  end: number;
  exits: { to: number; kind: "always" | "taken" | "untaken" | "case" }[];
}

interface Code {
  body: CodeBody;
  failure: string | null;
  variablesMissing: string | null;
  rows: Row[];
  blocks: Block[];
  il: { offset: number; opcode: string; operand: string | null }[];
  /** `file` is set on the first line of each. */
  source: { file: string | null; number: number; text: string | null }[];
  hasSourceText: boolean;
  /** From this version to the one that runs. */
  diff: DiffRecord[];
}

/** What shows the lines of source, IL or machine code. */
interface LineView {
  node: HTMLElement;
  /** The line's element, if it has been made. */
  built(index: number): HTMLElement | undefined;
  /** Call it once the node is on the page, with the line to start at. */
  start(index: number): void;
  reveal(index: number): void;
}

interface View {
  node: HTMLElement;
  /** `signal` is aborted once the reader has gone on to another address. */
  show(params: URLSearchParams, signal: AbortSignal): void | Promise<void>;
}

type Params = Record<string, string | number | null | undefined>;
type Child = Node | string | false | null | undefined;

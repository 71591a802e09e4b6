// The types that the page's scripts share. `npm run check` writes openapi.d.ts, and checks the scripts against both.

type Schemas = import("./openapi.d.ts").components["schemas"];
type Amount = Schemas["Amount"];
type Claim = Schemas["Claim"];
type Cluster = Schemas["Cluster"];
type Debt = Schemas["Debt"];
type Explanation = Schemas["Explanation"];
type Fit = Schemas["Fit"];
type Freeze = Schemas["Freeze"];
type Freshness = Schemas["Freshness"];
type Host = Schemas["Host"];
type Key = Schemas["Credential"];
type Machine = Schemas["Machine"];
type Period = Schemas["Period"];
type Reservation = Schemas["Reservation"];
type Sample = Schemas["Sample"];
type Shape = Schemas["Shape"];

/** Whatever a template can show. Strings are always text, and never markup. */
type Markup = import("lit-html").TemplateResult | string | number | undefined | Markup[];

/** The reply of /page/overview, as rest/page.go writes it. */
interface Overview {
  build: string;
  role: string;
  clock: { now: string; shows: string; speed: number; timezone: string };
  maxAgeSeconds: number;
  capacity: Schemas["Capacity"];
  owners: Record<string, { clusters: Record<string, number>; otherVMs: number; otherHolds: number }>;
  machines: Machine[];
  stuck: (Machine & { inStateSince: string })[];
  clusters: Cluster[];
  wants: { cluster: string; count: number; fit: Fit; intended: boolean }[];
  reservations: Reservation[];
  claims: Claim[];
  freezes: Freeze[];
  credentials: Key[];
  forecast: Schemas["Forecast"];
  usage: Schemas["Usage"];
  events: Schemas["Event"][];
  handovers: Schemas["Event"][];
}

/** All that a part of the page is drawn from. */
interface View extends Overview {
  time: import("./static/clock.js").Clock;
  address: Address;
  /** The cluster for which the classes were counted. The address may have moved on since. */
  countedFor: string;
  colourOf(cluster: string): string;
}

/** The choices that follow the # of the page's URL. One that is not made is empty. */
interface Address {
  /** A class to explain, and how many of it. */
  explain: string;
  count: string;
  /** The cluster for which classes are counted and explained. */
  cluster: string;
  /** A cluster whose waiting pods are to be explained. */
  waiting: string;
  /** Text that the listed machines must contain. */
  machines: string;
  /** A section that shows all its rows. */
  all: string;
  /** A section to scroll to. */
  go: string;
}

/** What the oracle said to the question in the address. */
interface Answer {
  explanations: Explanation[];
  refusal?: string;
}

/** One entry of "What needs me?". */
interface Concern {
  /** "wrong" needs a person, "busy" is under way, and "done" has just ended well. */
  level: "wrong" | "busy" | "done";
  title: Markup;
  details?: Markup[];
  /** The next step. The oracle's own warnings end in theirs. */
  next?: Markup;
}

/** Something that an admin can do. */
interface Action {
  title: string;
  /** The label of the button that confirms it. */
  verb: string;
  /** What must be filled in first, if anything. */
  fields?: Markup;
  plan(form: FormData): Plan;
}

/** An action whose fields are filled in. */
interface Plan {
  /** Says what would happen, and changes nothing. */
  preview(): Promise<Preview>;
  /** After a reply was lost, says what came of it if it was done all the same. */
  findOutcome(): Promise<Markup>;
  /** Does it, and says what came of it. key is the idempotency key. */
  carryOut(key: string): Promise<Markup>;
}

interface Preview {
  says: Markup;
  /** What the admin must have seen, such as each machine that would be drained. */
  effects: string[];
}

/** A column of a table. Without a width, it shares what the others leave. */
interface Column<Row> {
  title: string;
  width?: "narrow" | "medium";
  cell(row: Row): Markup;
}

/** A part of a bar, or an entry of a legend. */
interface Part {
  text: string;
  amount: number;
  colour: string;
}

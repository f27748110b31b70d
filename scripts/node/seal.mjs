// A span processor that seals each root span with a count and a checksum of the spans under it.
// A reader that finds exactly those spans knows that none was lost. Copy this file into your project.

// A span id is unique only within its trace.
const keyOf = ({ traceId, spanId }) => `${traceId}-${spanId}`;

export class SealProcessor {
  #tallies = new Map();

  onStart(span) {
    const parent = span.parentSpanContext;
    const isRoot = !parent || parent.isRemote;
    const tally = isRoot ? { root: span, members: [], sum: 0n } : this.#tallies.get(keyOf(parent));
    if (!tally) return;

    const key = keyOf(span.spanContext());
    this.#tallies.set(key, tally);
    tally.members.push(key);
    tally.sum = BigInt.asUintN(64, tally.sum + BigInt(`0x${span.spanContext().spanId}`));
    // An ended span cannot be changed, so the seal is kept current instead of being written at the end.
    tally.root.setAttribute("tracegate.seal", `${tally.members.length}:${tally.sum.toString(16).padStart(16, "0")}`);
  }

  onEnd(span) {
    const tally = this.#tallies.get(keyOf(span.spanContext()));
    if (tally?.root !== span) return;
    for (const member of tally.members) this.#tallies.delete(member);
  }

  async forceFlush() {}

  async shutdown() {}
}

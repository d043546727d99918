import type { Alarm, EtcdConnection, EtcdMember, EtcdReply, EtcdRequest, EtcdStatus } from "./contract.ts";
import { call, fromBase64, toBase64 } from "./host.ts";
import { json } from "./json.ts";
import type { EtcdEntry } from "./types.ts";

/** One etcd endpoint. */
export class Etcd {
  readonly #connection: string;

  constructor(connection: EtcdConnection) {
    this.#connection = json(connection);
  }

  members(): EtcdMember[] {
    return this.#ask({ operation: "member-list" }).members;
  }

  addLearner(peerUrls: string[]): EtcdMember {
    return this.#ask({ operation: "member-add", peerUrls }).member as EtcdMember;
  }

  promote(id: string): void {
    this.#ask({ operation: "member-promote", id });
  }

  remove(id: string): void {
    this.#ask({ operation: "member-remove", id });
  }

  /** The endpoint must be the leader. */
  moveLeader(id: string): void {
    this.#ask({ operation: "move-leader", id });
  }

  status(): EtcdStatus {
    return this.#ask({ operation: "status" }).status as EtcdStatus;
  }

  get(key: string): EtcdEntry | undefined {
    return entriesOf(this.#ask({ operation: "get", key }))[0];
  }

  /** `more` says whether the limit left keys out. A limit of 0 is none. */
  range(prefix: string, limit = 0): { entries: EtcdEntry[]; more: boolean } {
    const reply = this.#ask({ operation: "range", prefix, limit });
    return { entries: entriesOf(reply), more: reply.more };
  }

  put(key: string, value: string | Uint8Array): void {
    this.#ask({ operation: "put", key, value: toBase64(value) });
  }

  /** Whether the key existed. */
  delete(key: string): boolean {
    return this.#ask({ operation: "delete", key }).changed;
  }

  /** Writes if the key last changed at this revision, or is absent and that is 0. Says whether it wrote. */
  compareAndSwap(key: string, modRevision: number, value: string | Uint8Array): boolean {
    return this.#ask({ operation: "compare-and-swap", key, modRevision, value: toBase64(value) }).changed;
  }

  /** Drops the history of all keys before a revision. Says whether there was any. */
  compact(revision: number): boolean {
    return this.#ask({ operation: "compact", revision }).changed;
  }

  /** Gives the member's free space back to its disk. It serves nothing meanwhile. */
  defragment(): void {
    this.#ask({ operation: "defragment" });
  }

  /** Ends every member's alarm of one kind. Says whether there was one. */
  disarm(alarm: Alarm): boolean {
    return this.#ask({ operation: "alarm-disarm", alarm }).changed;
  }

  #ask(request: EtcdRequest): EtcdReply {
    return JSON.parse(call("etcd", (host) => host.call(this.#connection, json(request))));
  }
}

function entriesOf({ entries }: EtcdReply): EtcdEntry[] {
  return entries.map((entry) => ({ ...entry, value: fromBase64(entry.value) }));
}

// A guest for tests/e2e/authoring/typescript.rs. The name of a ServiceAccount chooses what it does.

import * as o from "oarlock";
import { sly } from "../../libraries/modern.js";
import { fleet, reasonOf } from "./fleet.ts";
import { harbour } from "./harbour.ts";

type Config = { etcd: string; web: string; numbers: (number | bigint)[] };
type Context = o.Context<Config>;
const ServiceAccount = o.kind<o.KubeObject>("v1", "serviceaccounts");
const Service = o.kind<o.KubeObject>("v1", "services");
const FINALIZER = "oarlock.dev/tour";

/** Lets one component be all four, since each takes long to compile. The configuration chooses. */
export function beside<C extends object>(other: o.Controller<C, o.ConfigMap>): o.Controller<C | Config, o.ConfigMap> {
  const chosen = (config: C | Config): o.Controller<C | Config, o.ConfigMap> => {
    if ("abroad" in config) return fleet as never;
    if ("longest" in config) return harbour as never;
    return "etcd" in config ? guide : other;
  };
  return {
    ...guide,
    crds: [fleet, harbour].flatMap(({ crds = [] }) => crds),
    describe: (config) => chosen(config).describe(config),
    reconcile: (object, cx) => chosen(cx.config).reconcile(object, cx),
  };
}

const guide = o.controller<Config, o.KubeObject>({
  describe: ({ etcd, web }) => ({
    primary: { ...ServiceAccount, onChangeOf: ["/metadata/labels"] },
    watches: [{ ...o.ConfigMap, names: ["bell"], trigger: { by: "map" } }],
    needs: {
      kube: [
        o.rule(o.ConfigMap, ["get", "list", "create", "patch", "delete", "finalize"], { finalizers: [FINALIZER] }),
        o.rule(o.Secret, ["get"], { names: ["ca"] }),
        o.rule(o.Secret, ["get"], { names: ["open"], reveal: true }),
        o.rule(o.Secret, ["create"], { names: ["rendered"] }),
        o.rule(Service, ["patch"], { subresource: "status" }),
        o.recordsEvents,
      ],
      pki: [{ operations: ["generate", "self-sign", "issue"], issuers: ["{namespace}/ca"] }],
      etcd: [
        { endpoints: [etcd], operations: ["member-list", "member-add", "member-promote", "member-remove"] },
        {
          endpoints: [etcd],
          operations: [
            ...(["status", "move-leader", "get", "range", "put", "delete", "compare-and-swap"] as const),
            ...(["compact", "defragment", "alarm-disarm"] as const),
          ],
        },
      ],
      http: [{ urls: [web], methods: ["POST"], reveal: true }],
      render: [{ renderers: ["script"] }],
    },
  }),

  reconcile({ metadata: { name } }, cx) {
    if (name === "exact") console.log("numbers", JSON.stringify(cx.config.numbers));
    if (name === "tour") return tour(cx);
    if (name.startsWith("sly-")) sly(name.slice("sly-".length));
    if (name === "hopeless") throw new o.PermanentError("no use \ud83d");
    if (name === "broken") {
      console.warn("drew", [Math.random(), Date.now(), crypto.randomUUID()]);
      throw new TypeError(`unlucky ${Math.random()}`);
    }
    console.log("visited");
    return name === "restless" ? o.requeue(10.5) : o.done();
  },

  deleted(cx) {
    console.log("gone", cx.key.name);
    return o.done();
  },

  map: (change) => (change.new ? [{ ...change.new.metadata, name: "listener" }] : []),
});

function tour(cx: Context): o.Action {
  const read = (name: string, key: string) => o.secrets.read(cx.key.namespace ?? "", name, key);
  const ca = { certificate: read("ca", "crt"), key: read("ca", "key") };
  const key = o.pki.generateKey("ecdsa-p256");
  const certificate = o.pki.issue(key, ca, { commonName: "leaf", usages: ["client"], validitySeconds: 600 });
  const root = o.pki.selfSign(key, { commonName: "root", validitySeconds: 600 });
  const tls = { roots: ca.certificate, identity: { certificate, key } };
  const field = o.secrets.jsonField(read("open", "json"), "/WORD", { ignoreCase: true });
  const response = o.http.send({ method: "POST", url: cx.config.web, tls: { roots: ca.certificate } }, "ping");

  const input = { hostname: "tour", token: "" };
  const rendered = o.render("script", input, [{ pointer: "/token", handle: o.secrets.from("filled") }]);
  const fill = [{ pointer: "/data/script", handle: rendered.data }];
  cx.api(o.Secret).create({ metadata: { name: "rendered" } }, { fill });

  cx.event("Toured", "all is well");
  cx.warning("Tired", "it was long");
  o.telemetry.count("tours", { by: "foot" }, 2);
  o.telemetry.gauge("distance", {}, 1.5);
  o.telemetry.objectGauge("stops", {}, 3);
  o.telemetry.log("debug", "almost there");

  const report = {
    kube: kube(cx),
    status: reasonOf(() => cx.api(Service).patch("absent", {}, { subresource: "status" })),
    etcd: etcd(new o.Etcd({ endpoint: cx.config.etcd, tls })),
    secrets: [
      o.secrets.length(field),
      o.secrets.revealText(o.secrets.base64Decode(field)),
      reasonOf(() => o.secrets.reveal(ca.key)),
    ],
    pki: [root, certificate].flatMap((value) => o.pki.certificates(value)).map(({ subject, isCa }) => [subject, isCa]),
    http: [response.status, o.secrets.revealText(response.body)],
    render: [rendered.format, reasonOf(() => o.render("script", {}))],
  };
  cx.api(o.ConfigMap).create({ metadata: cx.ownedMetadata("report"), data: { report: JSON.stringify(report) } });
  return o.done();
}

function kube(cx: Context): unknown[] {
  const maps = cx.api(o.ConfigMap);
  const created = maps.create({ metadata: { name: "note", labels: { tour: "yes" } }, data: { a: "1" } });
  maps.apply({ metadata: { name: "note" }, data: { b: "2" } });
  maps.patch("note", [{ op: "add", path: "/data/c", value: "3" }], { patchType: "json" });
  maps.addFinalizer(created, FINALIZER);
  const { data, metadata } = maps.get("note", { live: true });
  const listed = cx.clusterApi(o.ConfigMap).list({ labelSelector: "tour=yes" });
  const taken = reasonOf(() => maps.create({ metadata: { name: "note" } }));
  maps.removeFinalizer(created, FINALIZER);
  maps.delete("note");
  return [data, metadata.finalizers, listed.map((map) => map.metadata.name), taken, maps.find("note") === undefined];
}

function etcd(client: o.Etcd): unknown[] {
  client.put("/a", Uint8Array.of(0, 255));
  const first = client.get("/a");
  const swaps = ["é", "late"].map((value) => client.compareAndSwap("/a", first?.modRevision ?? 0, value));
  client.put("/b", "");
  const { entries, more } = client.range("/", 1);
  if (!client.compact(client.status().revision) || client.disarm("NOSPACE")) throw new Error("upkeep");
  client.defragment();
  client.moveLeader(client.status().memberId);
  const learner = client.addLearner(["https://127.0.0.1:1"]);
  const promotion = reasonOf(() => client.promote(learner.id));
  client.remove(learner.id);
  return [
    [...(first?.value ?? [])],
    swaps,
    entries.map(({ value }) => new TextDecoder().decode(value)),
    more,
    [client.delete("/b"), client.delete("/b")],
    promotion,
    client.members().map(({ name }) => name),
  ];
}

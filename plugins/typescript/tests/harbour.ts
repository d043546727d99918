// A module for tests/e2e/authoring/harbour.rs, with webhooks and no controller. harbour.py there does the same.

import * as o from "oarlock";
import { schema as s } from "oarlock";

type Config = { longest: number };

const names = { kind: "Canoe", plural: "canoes", namespaced: true };
const common = { paint: s.optional(s.string()), serial: s.optional(s.integer()) };
const OldCanoe = o.customResource({
  ...names,
  apiVersion: "harbour.example.com/v1",
  spec: s.object({ size: s.integer(), ...common }),
  storage: false,
});
const Canoe = o.customResource({
  ...names,
  apiVersion: "harbour.example.com/v2",
  spec: s.object({ length: s.integer(), ...common }),
});

/** The label `copy` asks for the usual careless copy, which rounds large integers. */
function copied<T extends o.KubeObject>(canoe: T, step: string): T {
  return canoe.metadata.labels?.copy === step ? JSON.parse(JSON.stringify(canoe)) : structuredClone(canoe);
}

export const harbour = o.modulePlugin<Config>({
  crds: [OldCanoe, Canoe],
  describe: () => ({
    watches: [{ ...o.ConfigMap, name: "defaults" }],
    hooks: {
      paint: o.mutator({
        kinds: [Canoe],
        run(found, _, cx) {
          const canoe = copied(found, "mutation");
          canoe.spec.paint ??= cx.api(o.ConfigMap).get("defaults").data?.paint;
          return canoe;
        },
      }),
      measure: o.validator({
        kinds: [Canoe],
        run({ spec }, { operation, oldObject, user, dryRun, warn }, cx) {
          warn(`${operation} from ${oldObject?.spec.length ?? 0} by ${user.username}${dryRun ? " on trial" : ""}`);
          if (spec.length === 0) throw new RangeError("nothing to measure");
          if (spec.length > cx.config.longest) throw new o.Denial(`${spec.length} is too long`);
        },
      }),
    },
    conversions: [
      o.conversion(Canoe, {
        kind: OldCanoe,
        toHub(found) {
          const canoe = copied(found, "conversion");
          const { size, ...spec } = canoe.spec;
          return { ...canoe, spec: { ...spec, length: size } };
        },
        fromHub: ({ spec: { length, ...spec }, ...canoe }) => ({ ...canoe, spec: { ...spec, size: length } }),
      }),
    ],
  }),
});

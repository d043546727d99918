import { RenderError, renderer } from "oarlock";

type Config = { pkiDir?: string };
/** The part of the etcdadm input that this renderer reads. */
type Input = {
  version: string;
  role: "init" | "join";
  ca?: { certificate: string; key: string };
  etcd?: { joinAddress?: string; version?: string };
};

export default renderer<Config, Input>({
  describe({ pkiDir = "/" }) {
    if (typeof pkiDir !== "string" || !pkiDir.startsWith("/")) throw new Error("pkiDir must be an absolute path");
    return "shell";
  },

  render({ version, role, ca, etcd }, { pkiDir = "/etc/etcd/pki" }) {
    if (version !== "etcdadm.oarlock.dev/v1") throw new RenderError("/version", "unknown version", "Unsupported");
    if (role !== "init" && role !== "join") throw new RenderError("/role", "use init or join");
    const folder = quote(pkiDir, "");
    const command = ["etcdadm", role, "--certs-dir", folder];
    if (etcd?.version) command.push("--version", quote(etcd.version, "/etcd/version"));
    if (role === "join") command.push("--", quote(etcd?.joinAddress, "/etcd/joinAddress"));
    return `#!/bin/sh
set -eu
mkdir -p ${folder}
printf %s ${quote(ca?.certificate, "/ca/certificate")} > ${folder}/ca.crt
(umask 077; printf %s ${quote(ca?.key, "/ca/key")} > ${folder}/ca.key)
${command.join(" ")}
`;
  },
});

/** One shell word. `path` is the value's place in the input. */
function quote(value: unknown, path: string): string {
  if (typeof value !== "string" || value === "" || value.includes("\0")) {
    throw new RenderError(path, "it must be text that is not empty and has no NUL");
  }
  return `'${value.replaceAll("'", "'\\''")}'`;
}

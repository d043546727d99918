// What Kubernetes accepts as a name.

export function isDnsSubdomain(text: string): boolean {
  return text.length <= 253 && text.split(".").every((word) => /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(word));
}

export function isLabelValue(text: string): boolean {
  return text.length <= 63 && /^([a-z0-9]([-_.a-z0-9]*[a-z0-9])?)?$/i.test(text);
}

export function isLabelKey(text: string): boolean {
  const slash = text.lastIndexOf("/");
  const name = text.slice(slash + 1);
  return (slash < 0 || isDnsSubdomain(text.slice(0, slash))) && name !== "" && isLabelValue(name);
}

export function isDataKey(text: string): boolean {
  return /^[-_.a-z0-9]{1,253}$/i.test(text) && text !== "." && !text.startsWith("..");
}

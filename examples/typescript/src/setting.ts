export function setting(name: string): string {
  const value = process.env[name];
  if (!value) {
    throw new Error(`Set the environment variable ${name}.`);
  }
  return value;
}

/** The built-in lessons as JSON, from www/lessons.js. */
declare module "stepfold:lessons" {
  const json: string;
  export default json;
}

// An OpenID Connect provider that signs in whoever `login_hint` names, with no page.
import Provider from "oidc-provider";

const { url, client, people } = JSON.parse(process.argv[2]);
const provider = new Provider(url, {
  clients: [client],
  claims: {
    email: ["email", "email_verified", "xms_edov"],
    profile: ["preferred_username"],
    groups: ["groups"],
  },
  conformIdTokenClaims: false,
  features: { devInteractions: { enabled: false } },
  findAccount: (_, sub) => ({ accountId: sub, claims: (use) => ({ ...people[sub][use], sub }) }),
});

provider.use(async (ctx, next) => {
  if (ctx.path.startsWith("/interaction/")) {
    const { params } = await provider.interactionDetails(ctx.req, ctx.res);
    const accountId = params.login_hint;
    let result = { error: "access_denied" };
    if (people[accountId]) {
      const grant = new provider.Grant({ accountId, clientId: params.client_id });
      grant.addOIDCScope(params.scope);
      result = { login: { accountId }, consent: { grantId: await grant.save() } };
    }
    return ctx.redirect(await provider.interactionResult(ctx.req, ctx.res, result));
  }
  await next();
  // The package itself never gives userinfo that is faulty.
  if (ctx.oidc?.route === "userinfo") {
    const { userinfo, userinfo_status } = people[ctx.body.sub];
    ctx.body.sub = userinfo?.sub ?? ctx.body.sub;
    ctx.status = userinfo_status ?? 200;
  }
});

provider.listen(new URL(url).port, "127.0.0.1");

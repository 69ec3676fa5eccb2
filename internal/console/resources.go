package console

import "github.com/gapless/gapless/client"

type resourcesPage struct {
	*client.ResourcePage
	Filters []anchor
}

func showResources(v *visit) error {
	chosen := v.query("show")
	list, err := v.api.Resources(v.ctx(), map[string]*bool{"open": new(true), "taken": new(false)}[chosen], v.page())
	if err != nil {
		return err
	}
	page := resourcesPage{list, []anchor{{v.Language.say("list.all"), root + "resources", chosen == ""}}}
	for _, state := range []string{"open", "taken"} {
		page.Filters = append(page.Filters, anchor{v.Language.word("resource", state), link(root+"resources", "show", state), chosen == state})
	}
	return v.render("resources", page)
}

func showResource(v *visit) error {
	if v.query("name") == "" {
		return errNoPage
	}
	resource, err := v.api.Resource(v.ctx(), v.query("name"), v.page())
	if err != nil {
		return err
	}
	return v.render("resource", resource)
}

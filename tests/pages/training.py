"""Steps on the training form, for the tests that pass through it."""

from playwright.sync_api import expect

from tests.running import ok


def open_form(page, dataset, query=""):
    page.goto(f"/ui/datasets/{dataset}/train{query}")


def choose(page, **answers):
    """By the fields' names, with two underscores for a dot. A list's answer is its value."""
    page.locator("#more").evaluate("fold => fold.open = true")
    for name, answer in answers.items():
        control = page.locator(f"#train [name='{name.replace('__', '.')}']")
        is_list = control.evaluate("control => control.tagName") == "SELECT"
        (control.select_option if is_list else control.fill)(answer)


def press_train(page):
    page.get_by_role("button", name="Train", exact=True).click()


def shown_job(page, api):
    """The job whose page is opening, once it has ended."""
    expect(page.locator("#job")).to_be_visible()
    return ok(api.get(f"/v1/jobs/{page.url.rpartition('/')[2]}?wait=600"))


def trained(page, api):
    press_train(page)
    return shown_job(page, api)
